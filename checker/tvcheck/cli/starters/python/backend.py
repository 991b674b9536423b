"""A backend for tvcheck. Your kernels go here."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tvcore import Node

Arrays = list[NDArray[np.generic]]


class Backend:
    # The nodes that it is given. Add a line for each operator; `when` holds further conditions.
    takes = ({"op": "add", "types": ["int32", "float32"]},)
    # What it promises. A method infer(self, node) adds the mode validate.
    modes = ("plain", "repeat", "concurrent", "strided", "views", "inplace")

    def prepare(self, node: Node) -> Callable[[Arrays, Arrays], None]:
        """Called once for each node: see node.op, node.attrs, node.inputs and node.outputs."""

        def kernel(inputs: Arrays, outputs: Arrays) -> None:
            np.add(inputs[0], inputs[1], out=outputs[0])

        return kernel
