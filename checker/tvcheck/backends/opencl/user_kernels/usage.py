"""What keeps a recipe from being launched on a node that it takes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from tvcheck.backends.opencl.user_kernels.recipes import Recipe
from tvcheck.backends.opencl.user_kernels.tensors import Base, Tensor, names_of
from tvcheck.backends.opencl.user_kernels.transfer import MIXED
from tvcheck.backends.usage import Usage
from tvcore import Node
from tvcore.errors import UserError


class RecipeUsage(Usage):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe.takes, recipe.expressions())
        self._recipe = recipe
        # Whether it can be run in place, or None until it has taken a case that allows that.
        self._runs_in_place: bool | None = None

    @property
    def has_doubts(self) -> bool:
        recipe = self._recipe
        return "inplace" in recipe.modes and recipe.passes_base and not self._runs_in_place

    def why_not_launched(self, node: Node, inplace: Sequence[int]) -> str:
        ways = _pointer_kinds(self._recipe, node)
        if any(len(kinds) > 1 for kinds in ways):
            return f"{MIXED}; pass each operand one way"
        for shared in inplace:
            is_alike = len(ways[shared] | ways[len(node.inputs)]) <= 1
            self._runs_in_place = self._runs_in_place or is_alike
        return ""

    def remaining_doubts(self) -> Iterator[str]:
        if self.has_doubts and self._runs_in_place is not None:
            yield (
                f"never runs in the mode inplace: {MIXED}; "
                "pass the inputs and the output the same way, or take inplace out of modes"
            )


def _pointer_kinds(recipe: Recipe, node: Node) -> list[set[type]]:
    """For each operand, whether `args` passes it as a Tensor, as a Base, or as both."""
    operands = node.inputs + node.outputs
    if not recipe.passes_base:
        return [{Tensor} for _ in operands]
    arrays = [np.empty(operand.shape, operand.dtype) for operand in operands]
    names, values = names_of(node, arrays), []
    with suppress(UserError):  # The launch reports it.
        values = [argument.expression(names) for argument in recipe.args]
    pointers = [value for value in values if isinstance(value, Tensor | Base)]
    return [{type(pointer) for pointer in pointers if pointer.array is array} for array in arrays]
