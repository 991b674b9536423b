"""Constants."""

from typing import Any

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array
from tvref.integers import (
    fitting,
)
from tvref.registry import operator


@operator
def const(*, values: Any, node: Node) -> Array:
    """The tensor that `values` lists."""
    output = node.outputs[0]
    dtype = {"bool": np.bool_, "int": np.int64, "float": np.float64}[TYPES[output.type].kind]
    return np.array(values, dtype).reshape(output.shape)


@operator
def const_shape(*, values: list[int]) -> Array:
    """The shape that `values` lists."""
    return fitting(np.array(values, np.int64), "shape")
