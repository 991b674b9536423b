"""Two kernels for the operator. Neither needs an import from tvgen."""

from typing import Any

import numpy as np


def right(node: Any, inputs: list[Any]) -> Any:
    if node.op != "leaky_relu":
        raise NotImplementedError
    (x,) = inputs
    return np.maximum(x, x * x.dtype.type(node.attrs["alpha"]))


def loses_nan(node: Any, inputs: list[Any]) -> Any:
    (x,) = inputs
    return np.fmax(x, 0) + np.fmin(x, 0) * x.dtype.type(node.attrs["alpha"])
