"""The results that a case accepts under the declarations of `--precision`."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.node import Graph
from tvcore.model.precision import FINITE, key_of
from tvcore.model.slabs import slabs
from tvcore.model.types import TYPES, Array

LEFT_OPEN = f"an infinity or NaN leaves every result open under --precision {FINITE}"

_MASK = "mask"
# Each tensor of a graph asks about its whole data set, by the key of the bounds in force.
_SPOILT: WeakKeyDictionary[DataSet, dict[str, bool]] = WeakKeyDictionary()


def expected_under(
    declarations: Collection[str], case: Case, data: DataSet, expected: Expected
) -> Expected:
    """Return what takes the place of one output of `data`: the same object, if nothing does."""
    key = key_of(declarations, case.freedoms)
    bound = expected.declared.get(key, expected)
    # A shape does not depend on the values of any tensor.
    if not _assumes_finite(declarations, case) or bound.type == "shape":
        return bound
    if _is_spoilt(case, data, key):
        anything = np.broadcast_to(0.0, bound.value.shape)
        return Expected(bound.name, bound.type, anything, np.array(np.inf))
    return _opened(bound) if _has_special(bound) else bound


def data_under(declarations: Collection[str], case: Case, data: DataSet) -> DataSet:
    """Return the data set with the outputs that take the place of its own, or itself."""
    outputs = tuple(expected_under(declarations, case, data, output) for output in data.outputs)
    return data if outputs == data.outputs else replace(data, outputs=outputs)


def is_left_open(declarations: Collection[str], case: Case, data: DataSet) -> bool:
    """Say whether `finite` lets anything pass in every element, so that the data shows nothing."""
    if not _assumes_finite(declarations, case):
        return False
    key = key_of(declarations, case.freedoms)
    if _is_spoilt(case, data, key):
        return True
    bounds = [output.declared.get(key, output) for output in data.outputs if output.value.size]
    return bool(bounds) and all(marks.all() for bound in bounds for marks in _marks(bound))


def _assumes_finite(declarations: Collection[str], case: Case) -> bool:
    if not declarations:
        return False
    nodes = case.subject.nodes() if isinstance(case.subject, Graph) else [case.subject]
    return bool(key_of(declarations, (f"{node.op}={FINITE}" for node in nodes)))


def _is_spoilt(case: Case, data: DataSet, key: str) -> bool:
    """Say whether an input is infinite or NaN. In a graph, any tensor may be a node's input."""
    if key not in (known := _SPOILT.setdefault(data, {})):
        inner = data.outputs if isinstance(case.subject, Graph) else ()
        known[key] = any(
            TYPES[operand.type].is_float and not _is_finite(array, operand.name == _MASK)
            for operand, array in zip(case.subject.inputs, data.inputs, strict=True)
        ) or any(_has_special(tensor.declared.get(key, tensor)) for tensor in inner)
    return known[key]


def _is_finite(array: Array, is_mask: bool) -> bool:
    with np.errstate(invalid="ignore"):
        parts = (array[slab].astype(np.float32) for slab in slabs(array.shape))
        return all((part < np.inf if is_mask else np.isfinite(part)).all() for part in parts)


def _has_special(expected: Expected) -> bool:
    return TYPES[expected.type].is_float and any(marks.any() for marks in _marks(expected))


def _marks(expected: Expected) -> Iterator[Array]:
    return (_may_be_special(part) for _, part in expected.parts())


def _may_be_special(expected: Expected) -> Array:
    """Mark the elements in which an infinity or NaN is a right result."""
    if not TYPES[expected.type].is_float:
        return np.zeros(expected.value.shape, np.bool_)
    low, high, nan, _ = expected.range
    marks = np.asarray(nan | np.isinf(low) | np.isinf(high) | ~np.isfinite(expected.reference))
    return marks | _may_be_special(expected.flushed) if expected.flushed else marks


def _opened(expected: Expected) -> Expected:
    """Let anything pass wherever an infinity or NaN would."""
    value, unit = np.empty(expected.value.shape), np.empty(expected.value.shape)
    for slab, part in expected.parts():
        special = _may_be_special(part)
        # Even with no limit on its unit, a NaN would accept nothing else.
        value[slab] = np.where(np.isnan(part.reference), 0.0, part.reference)
        unit[slab] = np.where(special, np.inf, part.units)
    return replace(expected, value=value, unit=unit, declared={})
