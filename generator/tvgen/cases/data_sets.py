"""Keeps those of a case's data sets that are new, and that a wrong backend can fail."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tvcore.model.case import DataSet
from tvcore.model.expected import Expected
from tvcore.model.slabs import HUGE
from tvcore.model.types import TYPES, Array, widen
from tvgen.cases.drafts import Draft
from tvref.bounded import Ambiguous
from tvref.undefined import Undefined

LEAST_SETS = 2
_GLANCE = 256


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
        if is_new or not (only_if_new and len(self.kept) >= LEAST_SETS):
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
    if all(each.unit is None for each in outputs) or any(map(_starts_far_from_zero, outputs)):
        return False
    return any(map(_is_not_zero, _parts(outputs))) and all(map(_accepts_zeros, _parts(outputs)))


def _parts(outputs: Sequence[Expected]) -> Iterator[Expected]:
    """Of copies, so that the ranges worked out here are not kept with the case."""
    return (part for whole in outputs for _, part in replace(whole).parts())


def _least(expected: Expected) -> float:
    element = TYPES[expected.type]
    return element.smallest_normal if element.is_float else 1


def _is_not_zero(part: Expected) -> bool:
    """For a result with a bound. No zero passes for an exact one that is not zero."""
    return part.unit is not None and np.count_nonzero(np.abs(part.reference) > _least(part)) > 0


@np.errstate(invalid="ignore")
def _accepts_zeros(part: Expected) -> bool:
    if part.unit is None:
        return not np.count_nonzero(widen(part.value))
    if np.count_nonzero(np.abs(part.reference) - part.units * part.limit[0] >= _least(part)):
        return False
    return bool(part.accepts(np.zeros(part.value.shape, TYPES[part.type].dtype)).all())


def _starts_far_from_zero(expected: Expected) -> bool:
    """Whether the first element alone refuses a zero, as it mostly does."""
    if expected.unit is None or not expected.value.size:
        return False
    element, size = TYPES[expected.type], abs(float(expected.value.item(0)))
    if isinstance(expected.unit, str):
        unit = max(size, element.smallest_normal) * 2.0**-element.fraction_bits  # Or less.
    else:
        unit = float(expected.unit.item(0))
    return size - unit * expected.limit[0] >= _least(expected)
