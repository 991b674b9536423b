"""Puts what a function has returned into the checker's buffers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tvcheck.results.outcome import OutcomeError
from tvcore import Node
from tvcore.model.types import Array


def store_returned(node: Node, returned: Any, outputs: Sequence[Array]) -> None:
    """Fail unless shapes and types are right. A copy would broadcast and convert, and hide that."""
    if returned is None:
        returned = ()
    arrays = returned if isinstance(returned, Sequence) else (returned,)
    if len(arrays) != len(node.outputs):
        raise OutcomeError(
            "fail", f"it returned {len(arrays)} arrays; expected {len(node.outputs)}", "shape"
        )
    for operand, output, array in zip(node.outputs, outputs, arrays, strict=True):
        if not isinstance(array, np.ndarray | np.generic):
            problem = f"is a {type(array).__name__}; expected a NumPy array"
        elif array.shape != output.shape:
            problem = f"has the shape {list(array.shape)}; expected {list(output.shape)}"
        elif array.dtype != output.dtype:
            problem = f"has the type {array.dtype}; expected {output.dtype}"
        else:
            output[...] = array
            continue
        raise OutcomeError("fail", f"{operand.name} {problem}", "shape")
