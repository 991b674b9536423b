"""The table of operators.

An operator is a function. It gets the inputs by position, floats as float32. By keyword it gets
those attributes that it names, the first output's `Operand` if it names `out`, and those of the
inputs if it names `operands`. It returns an array or a tuple of arrays, which are cast to the
outputs' types: integers wrap and floats round.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np

from tvcore import Node
from tvcore.model.types import Array

Operator = Callable[..., Array | tuple[Array, ...]]
_F = TypeVar("_F", bound=Operator)

OPERATORS: dict[str, Operator] = {}
_signature = cache(inspect.signature)


def operator(function: _F) -> _F:
    """Register an operator under its function's name, less a trailing underscore."""
    OPERATORS[function.__name__.rstrip("_")] = function
    return function


def keywords_for(function: Operator, node: Node) -> dict[str, Any]:
    """Return the attributes, `out` and `operands`, that an operator's function names."""
    if isinstance(function, np.ufunc):
        return {}
    offered = {"operands": node.inputs} | node.attrs
    if node.outputs:
        offered["out"] = node.outputs[0]
    wanted = _signature(function).parameters
    return {name: value for name, value in offered.items() if name in wanted}
