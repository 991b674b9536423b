"""Gives a drafted case its data sets."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tvcore.errors import UserError
from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.slabs import HUGE
from tvcore.model.types import TYPES, Array, widen
from tvgen.bind.nodes import Binding
from tvgen.bounds.operators import accuracy_of, expect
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
from tvref.bounded import Ambiguous
from tvref.undefined import Undefined

# Why `finish` gives no case.
CANNOT_FAIL = "its bound would pass an output of zeros"
_LEAST_SETS, _FEW_SETS = 2, 5
_REDRAWS = 12
_GLANCE = 256
# A case that is there for its shape gets a further data set each time that it fits into this.
_TINY = 1500
# One data set is enough for a case of more results, if it is there for its shape. An elementwise
# operator's results repeat as its inputs do, and so take little room.
_VAST, _VAST_ELEMENTWISE = 1 << 15, 1 << 17


def finish(draft: Draft, settings: Settings) -> Case | None:
    """Add the data sets. None if the bound is so loose that no two of them can fail."""
    check_memory(draft.spec, draft.planned, draft.case, draft.binding)
    with blaming_user(draft.spec.sources, draft.planned.stated):
        if draft.case.rule:
            return draft.case
        try:
            data = _data_sets(draft, settings)
        except UserError:
            # A user's limits need not allow for several large axes at once.
            if is_built_in(draft.spec.place.path) or not draft.planned.is_beyond_spec:
                raise
            return None
        return None if data is None else draft.with_data(data, settings)


def recipes_of(draft: Draft) -> list[Recipe]:
    """The spec's recipes that apply to a case."""
    recipes = [each for each in draft.spec.data if not each.when or each.when.holds(draft.scope)]
    return recipes or [Recipe("random", "random", {}, None)]


def _data_sets(draft: Draft, settings: Settings) -> list[DataSet] | None:
    spec, case, recipes = draft.spec, draft.case, recipes_of(draft)
    if not draft.planned.stated and settings.tier != "full":
        # The low bits choose the cases with hints, which should see every recipe.
        count = spec.data_per_case
        if draft.planned.repeating:
            count = min(count, _LEAST_SETS + 1 + _TINY // draft.planned.elements, _FEW_SETS)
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
    least = 1 if is_vast else _LEAST_SETS
    most = least if huge or (large and settings.tier != "full") else len(recipes)
    large |= huge
    sets = DataSets(draft, least)
    for turn in range(_REDRAWS):
        for recipe in recipes:
            if sets.enough and (turn or len(sets.kept) >= most):
                break
            name = f"{recipe.name}_{turn + 1}" if turn else recipe.name
            periods = draft.scope.outermost.periods or (0,)
            stream = Stream(f"{draft.scope.seed}/{name}", periods[len(sets.kept) % len(periods)])
            inputs = draw(spec, case.subject.inputs, draft.scope, recipe, stream)
            sets.offer(name, inputs, only_if_new=turn > 0 or len(sets.kept) >= most)
        is_dear = large and turn and (sets.kept or draft.planned.repeating)
        if sets.enough or is_dear or not sets.can_vary:
            break
    data = [
        *sets.kept,
        *(
            tosa_dot_sets(draft.binding)
            if draft.binding and draft.planned.stated and not large
            else ()
        ),
    ]
    if len(data) < least and sets.dropped:
        data = []
    return data or None


def _in_turn(recipes: list[Recipe], count: int, turn: int) -> list[Recipe]:
    """The first two recipes, and so many of the others that there are `count`."""
    first, others = recipes[:_LEAST_SETS], recipes[_LEAST_SETS:]
    wanted = count - _LEAST_SETS
    return first + [each for at, each in enumerate(others) if (at + turn) % len(others) < wanted]


class _Seen:
    """Counts different groups of arrays. Most differ at a glance, and then need no digest."""

    def __init__(self) -> None:
        self.count = 0
        # By how they start: the one group that starts so, or the digests of several.
        self._groups: dict[bytes, Sequence[Array] | set[bytes]] = {}

    def add(self, arrays: Sequence[Array]) -> bool:
        """Return whether the group is new."""
        start = b"".join([array.ravel()[:_GLANCE].tobytes() for array in arrays])
        if (alike := self._groups.get(start)) is not None:
            digests = alike if isinstance(alike, set) else {_digest(alike)}
            self._groups[start] = digests
            if (digest := _digest(arrays)) in digests:
                return False
            digests.add(digest)
        else:
            is_huge = any(array.size > HUGE for array in arrays)  # It may be dropped.
            self._groups[start] = {_digest(arrays)} if is_huge else arrays
        self.count += 1
        return True


@dataclass
class DataSets:
    """Keeps data sets that can fail, until `least` of them have different answers."""

    draft: Draft
    least: int
    kept: list[DataSet] = field(default_factory=list)
    dropped: bool = False
    _inputs: _Seen = field(default_factory=_Seen)
    _answers: _Seen = field(default_factory=_Seen)

    @property
    def enough(self) -> bool:
        return self._answers.count >= self.least

    @property
    def can_vary(self) -> bool:
        return any(each.value is None for each in self.draft.case.subject.inputs)

    def offer(self, name: str, inputs: tuple[Array, ...], only_if_new: bool) -> None:
        if not self._inputs.add(inputs):
            return
        try:
            outputs = self.draft.expect(inputs)
        except Ambiguous:
            self.dropped = True
            return
        except Undefined as error:
            self.draft.spec.place.fail(
                f'the data set "{name}" of {self.draft.case.id} has no defined result ({error}); '
                "add limits that keep such inputs out"
            )
        if zeros_wrongly_pass(self._results(outputs)):
            self.dropped = True
            return
        is_new = self._answers.add([each.value for each in outputs])
        if is_new or not (only_if_new and len(self.kept) >= _LEAST_SETS):
            self.kept.append(DataSet(name, inputs, tuple(outputs)))

    def _results(self, outputs: list[Expected]) -> list[Expected]:
        names = {each.name for each in self.draft.case.subject.outputs}
        return [each for each in outputs if each.name in names]


def _digest(arrays: Sequence[Array]) -> bytes:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.ravel().view(np.uint8).data)
    return digest.digest()


def zeros_wrongly_pass(outputs: Sequence[Expected]) -> bool:
    """Whether a backend that writes only zeros would pass, though the result is not zero."""
    if any(map(_starts_far_from_zero, outputs)):
        return False
    wrong = False
    # On copies, so that the ranges worked out here are not kept with the case.
    for each in (part for whole in outputs for _, part in replace(whole).parts()):
        element = TYPES[each.type]
        if each.unit is None:
            if widen(each.value).any():
                return False
            continue
        sizes = np.abs(each.reference)
        least = element.smallest_normal if element.is_float else 1
        with np.errstate(invalid="ignore"):
            if (sizes - each.units * each.limit[0] >= least).any():
                return False
        if not each.accepts(np.zeros(sizes.shape, element.dtype)).all():
            return False
        wrong |= bool((sizes > least).any())
    return wrong


def _starts_far_from_zero(expected: Expected) -> bool:
    """Whether the first element alone refuses a zero, as it mostly does."""
    if not expected.value.size:
        return False
    element, size = TYPES[expected.type], abs(float(expected.value.item(0)))
    if expected.unit is None:
        return size != 0
    if isinstance(expected.unit, str):
        unit = max(size, element.smallest_normal) * 2.0**-element.fraction_bits  # Or less.
    else:
        unit = float(expected.unit.item(0))
    return size - unit * expected.limit[0] >= (element.smallest_normal if element.is_float else 1)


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
