"""Gives a drafted case its data sets."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tvcore.errors import UserError
from tvcore.model.case import Case, DataSet
from tvcore.model.slabs import HUGE
from tvcore.model.types import TYPES, Array
from tvgen.bind.nodes import Binding
from tvgen.bounds.operators import accuracy_of, expect
from tvgen.cases.data_sets import LEAST_SETS, DataSets, zeros_wrongly_pass
from tvgen.cases.drafts import Draft
from tvgen.cases.inputs import draw
from tvgen.cases.memory_limit import check_memory
from tvgen.plan.choices import Settings
from tvgen.plan.covering import MODEST
from tvgen.plan.planner import LARGE
from tvgen.spec.blame import blaming_user
from tvgen.spec.files import is_built_in
from tvgen.spec.model import OperatorSpec, Recipe
from tvgen.values import dot_sets
from tvgen.values.stream import Stream

# Why `finish` gives no case.
CANNOT_FAIL = "its bound would pass an output of zeros"
_FEW_SETS = 5
_REDRAWS = 12
# A case that is there for its shape gets a further data set each time that it fits into this.
_TINY = 1500
# One data set is enough for a case of more results, if it is there for its shape. An elementwise
# operator's results repeat as its inputs do, and so take little room.
_VAST, _VAST_ELEMENTWISE = 1 << 15, 1 << 17


def finish(draft: Draft, settings: Settings) -> Case | None:
    """Add the data sets. None if the bound is so loose that no two of them can fail."""
    return finish_all([draft], settings)[0]


def finish_all(drafts: Sequence[Draft], settings: Settings) -> list[Case | None]:
    """Finish several cases, one stage for all before the next.

    The code of one stage stays in the CPU's caches, and that of all stages does not. So for small
    cases this takes up to a third less time than one case after another.
    """
    makers = [_Maker(draft, settings) for draft in drafts]
    for maker in makers:
        maker.draw_ahead()
    found = [maker.data_sets() for maker in makers]
    return [maker.case(data) for maker, data in zip(makers, found, strict=True)]


def recipes_of(draft: Draft) -> list[Recipe]:
    """The spec's recipes that apply to a case."""
    recipes = [each for each in draft.spec.data if not each.when or each.when.holds(draft.scope)]
    return recipes or [Recipe("random", "random", {}, None)]


class _Quota(NamedTuple):
    """The recipes of a case, and how many data sets it gets from them."""

    recipes: list[Recipe]
    least: int
    most: int
    is_large: bool


def _quota(draft: Draft, settings: Settings) -> _Quota:
    spec, case, recipes = draft.spec, draft.case, recipes_of(draft)
    if not draft.planned.stated and settings.tier != "full":
        # The low bits choose the cases with hints, which should see every recipe.
        count = spec.data_per_case
        if draft.planned.repeating:
            count = min(count, LEAST_SETS + 1 + _TINY // draft.planned.elements, _FEW_SETS)
        recipes = _in_turn(recipes, count, draft.planned.number >> 2)
    if settings.tier == "smoke":
        large = draft.planned.elements > (LARGE if spec.only_cases else MODEST)
    else:
        large = draft.planned.elements > LARGE and not draft.planned.stated
    huge = draft.planned.elements > 4 * HUGE
    results = sum(math.prod(output.shape) for output in case.subject.outputs)
    is_elementwise = isinstance(spec, OperatorSpec) and spec.reference.elementwise
    vast = _VAST_ELEMENTWISE if is_elementwise else _VAST
    is_vast = draft.planned.repeating and results > vast and settings.tier == "standard"
    least = 1 if is_vast else LEAST_SETS
    most = least if huge or (large and settings.tier != "full") else len(recipes)
    return _Quota(recipes, least, most, large or huge)


class _Maker:
    """The stages of finishing one case."""

    def __init__(self, draft: Draft, settings: Settings) -> None:
        self._draft, self._settings = draft, settings
        # Inputs that wait for their turn, by the data set's name and period.
        self._ahead: dict[tuple[str, int], tuple[Array, ...]] = {}

    @cached_property
    def _quota(self) -> _Quota:
        return _quota(self._draft, self._settings)

    def draw_ahead(self) -> None:
        """Draw the inputs that a small case will need if it keeps each data set."""
        if self._draft.case.rule or self._draft.planned.elements > LARGE:
            return
        with suppress(UserError):  # `data_sets` meets it again, and knows whom to blame.
            recipes = self._quota.recipes[: self._quota.most]
            streams = [self._stream(each.name, self._period(at)) for at, each in enumerate(recipes)]
            for recipe, stream in zip(recipes, streams, strict=True):
                self._ahead[recipe.name, stream.period] = self._draw(recipe, stream)

    def data_sets(self) -> list[DataSet]:
        draft = self._draft
        check_memory(draft.spec, draft.planned, draft.case, draft.binding)
        with blaming_user(draft.spec.sources, draft.planned.stated):
            try:
                return [] if draft.case.rule else self._data_sets()
            except UserError:
                # A user's limits need not allow for several large axes at once.
                if is_built_in(draft.spec.place.path) or not draft.planned.is_beyond_spec:
                    raise
                return []

    def case(self, data: list[DataSet]) -> Case | None:
        draft = self._draft
        if not data:
            return draft.case if draft.case.rule else None
        with blaming_user(draft.spec.sources, draft.planned.stated):
            return draft.with_data(data, self._settings)

    def _data_sets(self) -> list[DataSet]:
        draft, (recipes, least, most, is_large) = self._draft, self._quota
        sets = DataSets(draft, least)
        for turn in range(_REDRAWS):
            for recipe in recipes:
                if sets.enough and (turn or len(sets.kept) >= most):
                    break
                name = f"{recipe.name}_{turn + 1}" if turn else recipe.name
                period = self._period(len(sets.kept))
                if (inputs := self._ahead.pop((name, period), None)) is None:
                    inputs = self._draw(recipe, self._stream(name, period))
                sets.offer(name, inputs, only_if_new=turn > 0 or len(sets.kept) >= most)
            is_dear = is_large and turn and (sets.kept or draft.planned.repeating)
            if sets.enough or is_dear or not sets.can_vary:
                break
        data = sets.kept
        if draft.binding and draft.planned.stated and not is_large:
            data = [*data, *tosa_dot_sets(draft.binding)]
        return [] if len(data) < least and sets.dropped else data

    def _period(self, kept: int) -> int:
        periods = self._draft.scope.outermost.periods or (0,)
        return periods[kept % len(periods)]

    def _stream(self, name: str, period: int) -> Stream:
        return Stream(f"{self._draft.scope.seed}/{name}", period)

    def _draw(self, recipe: Recipe, stream: Stream) -> tuple[Array, ...]:
        draft = self._draft
        return draw(draft.spec, draft.case.subject.inputs, draft.scope, recipe, stream)


def _in_turn(recipes: list[Recipe], count: int, turn: int) -> list[Recipe]:
    """The first two recipes, and so many of the others that there are `count`."""
    first, others = recipes[:LEAST_SETS], recipes[LEAST_SETS:]
    wanted = count - LEAST_SETS
    return first + [each for at, each in enumerate(others) if (at + turn) % len(others) < wanted]


def tosa_dot_sets(binding: Binding) -> Iterator[DataSet]:
    """TOSA's own data, where a float dot product has enough outputs for its statistics."""
    node, scope = binding.node, binding.scope()
    accuracy = accuracy_of(binding, node.outputs[0]) if node.outputs else None
    dot = accuracy.dot_product if accuracy else None
    if dot is None or math.prod(node.outputs[0].shape) < dot_sets.LEAST_OUTPUTS:
        return
    most = dot_sets.largest_factor(TYPES[node.inputs[0].type], TYPES[node.outputs[0].type])
    for name, number in dot_sets.NAMES.items():
        inputs, before = [], Counter[int]()
        for each in node.inputs:
            if each.name not in dot.operands:
                inputs.append(
                    np.zeros(each.shape, each.dtype) if each.value is None else each.value
                )
                continue
            role, term = dot.operands[each.name]
            terms = np.broadcast_to(term(scope) if term else 0, each.shape)
            values = dot_sets.dot_set(
                number, role, terms, dot.length.whole(scope), most, before[role]
            )
            inputs.append(values.astype(np.float32).astype(each.dtype))
            before[role] += terms.size
        outputs = expect(binding, inputs, number)
        if not zeros_wrongly_pass(outputs):
            yield DataSet(name, tuple(inputs), tuple(outputs))
