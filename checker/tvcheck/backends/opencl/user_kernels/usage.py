"""What keeps a recipe, or one of its launches, from running on the nodes that it takes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tvcheck.backends.opencl.user_kernels.launches import Launch
from tvcheck.backends.opencl.user_kernels.recipes import Recipe
from tvcheck.backends.opencl.user_kernels.tensors import Base, Tensor, names_of
from tvcheck.backends.opencl.user_kernels.transfer import MIXED
from tvcheck.backends.usage import Usage
from tvcheck.layouts import stored_node
from tvcore import Node
from tvcore.errors import UserError


class RecipeUsage(Usage):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe.takes, recipe.expressions())
        self._recipe = recipe
        # Whether it can be run in place, or None until it has taken a case that allows that.
        self._runs_in_place: bool | None = None
        # The launches that have had no work yet. With only one, its cases fail by themselves.
        self._idle = list(recipe.launches) if len(recipe.launches) > 1 else []

    @property
    def has_doubts(self) -> bool:
        return self._doubts_inplace or bool(self._idle)

    @property
    def _doubts_inplace(self) -> bool:
        recipe = self._recipe
        return "inplace" in recipe.modes and recipe.passes_base and not self._runs_in_place

    def why_not_launched(self, node: Node, inplace: Sequence[int]) -> str:
        if not (self._recipe.passes_base or self._idle):
            return ""
        try:
            launched = _pointer_kinds(self._recipe, node)
        except UserError:  # The run stops at this mistake, if it selects this node.
            return ""
        if any(len(kinds) > 1 for ways in launched.values() for kinds in ways):
            return f"{MIXED}; pass each operand one way"
        self._idle = [launch for launch in self._idle if launch not in launched]
        for shared in inplace if launched else ():
            joined = (ways[shared] | ways[len(node.inputs)] for ways in launched.values())
            self._runs_in_place = self._runs_in_place or all(len(kinds) <= 1 for kinds in joined)
        return ""

    def remaining_doubts(self) -> Iterator[str]:
        for launch in self._idle:
            yield f"never launches {launch.entry}: no case gives it any work; correct its `global`"
        if self._doubts_inplace and self._runs_in_place is not None:
            yield (
                f"never runs in the mode inplace: {MIXED}; "
                "pass the inputs and the output the same way, or take inplace out of modes"
            )


def _pointer_kinds(recipe: Recipe, node: Node) -> dict[Launch, list[set[type]]]:
    """For each launch that has work: whether it passes each tensor as a Tensor, a Base, or both."""
    stored = stored_node(recipe.layouts, node)
    arrays: list[Any] = [np.empty(e.shape, e.dtype) for e in stored.inputs + stored.outputs]
    names, found = names_of(node, arrays, stored), {}
    for scratch in recipe.scratch:
        names[scratch.name] = scratch.plan(names)
        arrays.append(names[scratch.name].array)
    for launch in recipe.launches:
        if 0 not in launch.work_sizes(names)[0]:
            pointers = [v for _, v in launch.values(names) if isinstance(v, Tensor | Base)]
            found[launch] = [{type(p) for p in pointers if p.array is array} for array in arrays]
    return found
