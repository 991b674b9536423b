"""The table of operators, and how a node's operands reach an operator's function.

By keyword, a function gets those of these that it names: an attribute; a constant operand, as a
list; and `out`, the first output. It gets the other operands by position, but for zero points,
which must then be zero. It returns a tensor for each output, which is copied unless it is `out`.
It raises NotImplementedError for a form that PyTorch lacks.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from torch import Tensor

from tvcore import Node
from tvcore.model.types import widen

Operator = Callable[..., Any]
_F = TypeVar("_F", bound=Operator)

OPERATORS: dict[str, Operator] = {}


def operator(function: _F) -> _F:
    """Register an operator under its function's name, less a trailing underscore."""
    OPERATORS[function.__name__.rstrip("_")] = function
    return function


def require(condition: object, form: str) -> None:
    """Decline the node unless `condition` holds. `form` names what PyTorch lacks."""
    if not condition:
        raise NotImplementedError(f"PyTorch has no {form}")


def require_propagation(x: Tensor, nan_mode: str) -> None:
    require(nan_mode == "PROPAGATE" or not x.is_floating_point(), "form that ignores a NaN")


def bind(node: Node) -> Callable[..., None]:
    """Return a function that takes the node's inputs and then its outputs, and fills those."""
    require(node.op in OPERATORS, f"operator for {node.op}")
    function, count = OPERATORS[node.op], len(node.inputs)
    named = inspect.getfullargspec(function).kwonlyargs
    keywords = {name: value for name, value in node.attrs.items() if name in named}
    places = []
    for place, operand in enumerate(node.inputs):
        if operand.name not in named and not operand.name.endswith("_zp"):
            places.append(place)
        elif operand.value is None:
            raise NotImplementedError(f"{operand.name} is not a constant")
        elif operand.name in named:
            keywords[operand.name] = widen(operand.value).tolist()
        else:
            require(not operand.value.any(), f"{node.op} with a zero point")

    def call(*tensors: Tensor) -> None:
        outputs = tensors[count:]
        extra = {"out": outputs[0]} if "out" in named else {}
        returned = function(*[tensors[place] for place in places], **keywords, **extra)
        results = returned if isinstance(returned, tuple) else (returned,)
        for output, result in zip(outputs, results, strict=True):
            if result is not output:
                _store(output, result)

    return call


def _store(output: Tensor, result: Tensor) -> None:
    # A copy would broadcast and convert, and so hide a wrong result.
    if (result.shape, result.dtype) != (output.shape, output.dtype):
        raise ValueError(f"PyTorch returned {result.dtype}{list(result.shape)}")
    output.copy_(result)
