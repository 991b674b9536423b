"""A backend that takes no memory of its own, so that all there is belongs to the checker."""

from collections.abc import Callable

import numpy as np

from tvcore import Node
from tvcore.model.types import Array


class InPlace:
    def prepare(self, node: Node) -> Callable[[list[Array], list[Array]], object]:
        return lambda inputs, outputs: np.add(inputs[0], inputs[1], out=outputs[0])
