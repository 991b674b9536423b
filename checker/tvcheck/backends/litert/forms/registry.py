"""The table from our operators to the functions that express them."""

from collections.abc import Callable
from typing import TypeVar

from tvcheck.backends.litert.tensors import Tensor

# It is called with the node, and a tensor for each input.
Form = Callable[..., Tensor | tuple[Tensor, ...]]
F = TypeVar("F", bound=Form)

FORMS: dict[str, Form] = {}
# The inputs that an operator's form wants as constants.
WEIGHTS: dict[str, tuple[str, ...]] = {}


def form(*ops: str, weights: tuple[str, ...] = ()) -> Callable[[F], F]:
    def register(function: F) -> F:
        FORMS.update(dict.fromkeys(ops, function))
        WEIGHTS.update(dict.fromkeys(ops, weights))
        return function

    return register
