"""A backend for tvcheck. Your kernels go here."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tvcore import Node

Arrays = list[NDArray[np.generic]]


class Backend:
    # What it promises. A method infer(self, node) adds the mode validate.
    modes = ("plain", "repeat", "concurrent", "strided", "views", "inplace")

    def prepare(self, node: Node) -> Callable[[Arrays, Arrays], None]:
        """Called once for each node: see node.op, node.attrs, node.inputs and node.outputs."""
        if node.op != "add" or node.outputs[0].type not in ("int32", "float32"):
            raise NotImplementedError("only add of int32 and float32")

        def kernel(inputs: Arrays, outputs: Arrays) -> None:
            np.add(inputs[0], inputs[1], out=outputs[0])

        return kernel
