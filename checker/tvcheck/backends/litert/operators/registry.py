"""The table from our operators to the functions that lower them to LiteRT's."""

from collections.abc import Callable
from typing import TypeVar

from tvcheck.backends.litert.tensors import Tensor

# It is called with the node, and a tensor for each input.
Lowering = Callable[..., Tensor | tuple[Tensor, ...]]
F = TypeVar("F", bound=Lowering)

LOWERINGS: dict[str, Lowering] = {}
# The inputs that an operator's lowering needs as constants.
WEIGHTS: dict[str, tuple[str, ...]] = {}


def lowers(*ops: str, weights: tuple[str, ...] = ()) -> Callable[[F], F]:
    def register(function: F) -> F:
        LOWERINGS.update(dict.fromkeys(ops, function))
        WEIGHTS.update(dict.fromkeys(ops, weights))
        return function

    return register
