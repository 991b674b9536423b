"""An experiment's data: the data sets that showed a failure, drawn as often as asked."""

import re
from collections.abc import Sequence

from tvcore.model.case import Case
from tvgen.cases.assembly import recipes_of, tosa_dot_sets
from tvgen.cases.data_sets import DataSets
from tvgen.cases.drafts import Draft
from tvgen.cases.inputs import draw
from tvgen.plan.choices import Settings
from tvgen.values.dot_sets import NAMES
from tvgen.values.stream import Stream

_MOST_RECIPES, _LEAST_SETS, _SPARE_DRAWS = 3, 2, 4


def with_data(
    draft: Draft, settings: Settings, names: Sequence[str], first: int, count: int
) -> tuple[Case | None, bool]:
    """The case with about `count` data sets, and whether they are of the named kinds.

    The first few kinds are drawn in turn. With a `count` above 1, each other is added once. Draws
    are numbered from `first`, and draw 0 gives the values that a suite has. Every draw keeps its
    recipe's name, so that a known failure which names it still applies.
    """
    recipes = {recipe.name: recipe for recipe in recipes_of(draft)}
    own = [name if name in recipes else re.sub(r"_\d+$", "", name) for name in names]
    streams = dict(zip(own[::-1], names[::-1], strict=True))
    wanted = [name for name in dict.fromkeys(own) if name in recipes]
    tosa = tosa_dot_sets(draft.binding) if draft.binding and NAMES.keys() & set(names) else ()
    if not wanted and (fixed := [data for data in tosa if data.name in names]):
        return draft.with_data(fixed, settings), True
    chief = (wanted or list(recipes))[: _MOST_RECIPES if count > 1 else _LEAST_SETS]
    others = wanted[_MOST_RECIPES:] if count > 1 else []
    sets, count = DataSets(draft, _LEAST_SETS), max(count, _LEAST_SETS) + len(others)
    for turn in range(first, first + count + _SPARE_DRAWS):
        for name in chief + others * (turn == first):
            seed = f"{draft.scope.seed}/{streams.get(name, name)}" + f"/{turn}" * bool(turn)
            operands = draft.case.subject.inputs
            inputs = draw(draft.spec, operands, draft.scope, recipes[name], Stream(seed, 0))
            sets.offer(name, inputs, only_if_new=False)
        if len(sets.kept) >= count or not sets.can_vary:
            break
    return draft.with_data(sets.kept, settings) if sets.kept else None, bool(wanted or not names)
