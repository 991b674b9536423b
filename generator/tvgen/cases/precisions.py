"""Adds to a case the bounds that hold under `--precision`."""

import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.precision import freedoms_in, key_of, name_of
from tvgen.bounds.derived import within
from tvgen.bounds.operators import has_same_units
from tvref.bounded import Ambiguous

# Gives a data set's accepted outputs under some freedoms.
ExpectUnder = Callable[[Collection[str], DataSet], list[Expected]]


def with_precisions(
    case: Case, declarations: Sequence[str], with_hints: bool, expect: ExpectUnder
) -> Case:
    """Build for each subset of the `declarations`; `with_hints`, also for each name alone."""
    bearing = [each for each in declarations if key_of([each], case.freedoms)]
    subsets = [
        subset
        for size in range(len(bearing))
        for subset in itertools.combinations(bearing, size + 1)
    ]
    subsets += [(name_of(freedom),) for freedom in case.freedoms if with_hints]
    keys = sorted({key_of(subset, case.freedoms) for subset in subsets})
    if not keys:
        return case
    data = tuple(_with_declared(data_set, keys, expect) for data_set in case.data)
    return replace(case, data=data, built_for=tuple(keys))


def _with_declared(data: DataSet, keys: Sequence[str], expect: ExpectUnder) -> DataSet:
    declared: list[dict[str, Expected]] = [{} for _ in data.outputs]
    for key in keys:
        try:
            others = expect(freedoms_in(key), data)
        except Ambiguous:
            others = [_anything(output) for output in data.outputs]
        for found, plain, other in zip(declared, data.outputs, others, strict=True):
            if not _is_same(plain, other):
                found[key] = other
    outputs = (
        replace(o, declared=d) if d else o for o, d in zip(data.outputs, declared, strict=True)
    )
    return replace(data, outputs=tuple(outputs))


def _anything(expected: Expected) -> Expected:
    return within(expected.name, expected.type, expected.reference, np.array(np.inf))


def _is_same(plain: Expected | None, other: Expected | None) -> bool:
    if plain is None or other is None:
        return plain is other
    return (
        (plain.limit, plain.variance) == (other.limit, other.variance)
        and has_same_units(plain, other)
        and _is_same(plain.flushed, other.flushed)
    )
