"""Sets our judge beside Arm's verifier, on results at either side of each bound."""

import re
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from tosa_tools.tosa_serializer import RoundingMode

from arm_departures import corrected, departure
from arm_graphs import nearest
from arm_tests import sample
from arm_verifier import Verifier, run
from tvcore.model.expected import Expected
from tvcore.model.interpreter import STRUCTURAL
from tvcore.model.types import TYPES
from tvgen.bind.nodes import Binding
from tvgen.bounds.operators import expect
from tvgen.spec.catalog import Catalog

AGREE, UNEXPLAINED = "agree", "unexplained"
_HALVINGS = 20


@cache
def _spec(op):
    return Catalog.open([]).definitions(op)[0]


def binding_of(node, inputs):
    """A node from a flatbuffer, with the names and constants that our spec gives its operands."""
    spec = _spec(node.op)
    declared = spec.inputs * len(inputs) if spec.inputs and spec.inputs[0].loop else spec.inputs
    operands = tuple(
        replace(operand, name=each.name, value=array if each.value else None)
        for operand, each, array in zip(node.inputs, declared, inputs, strict=True)
    )
    outputs = tuple(
        replace(operand, name=each.name)
        for operand, each in zip(node.outputs, spec.outputs, strict=True)
    )
    return Binding.of(spec, replace(node, inputs=operands, outputs=outputs))


@dataclass(frozen=True)
class Judges:
    """Both judges of one output."""

    binding: Binding
    inputs: list
    ours: Expected
    arms: Verifier

    def ours_at(self, places):
        return _at(self.ours, places)


def _has_range(test):
    """Whether more than one result of a listed test may be right, and our specs have such cases."""
    op = test.test.testArgs.opName
    if op in STRUCTURAL or op == "dim" or op.endswith("_shape"):
        return False
    if op == "rescale":
        inexact = test.options["rounding_mode"] == RoundingMode.INEXACT_ROUND
        return inexact and not test.options["output_unsigned"]
    return bool(re.search(r"(_|out)(b?f16|f32|f8)", test.name))


def _flavour(test):
    """What a sample should vary."""
    return tuple(test.options.get(key) for key in ("td_type", "s", "local_bound", "mode"))


def judges(test):
    """For each output that has a range of right results."""
    reference, verifiers = run(test)
    node, inputs = reference.last
    binding = binding_of(node, inputs)
    number = verifiers[0].rule.get("dot_product_info", {}).get("s")
    return [
        Judges(binding, inputs, ours, arms)
        for ours, arms in zip(expect(binding, inputs, number), verifiers, strict=True)
        if ours.unit is not None or TYPES[ours.type].is_float
    ]


@dataclass(frozen=True)
class Verdict:
    """Whether we accept a result, and AGREE, UNEXPLAINED or the name of Arm's departure."""

    result: str
    ours: bool
    outcome: str


def element_verdicts(both, count):
    """For up to `count` elements, on the values around each end of the range and on specials."""
    places = _places(both, count)
    expected, seen = both.ours_at(places), set()
    verifiers = [both.arms.element(place) for place in places]
    for values in _candidates(expected):
        for at, ours in enumerate(expected.accepts(values).tolist()):
            place, value = places[at], values[at : at + 1]
            if (key := (at, value.tobytes())) not in seen:
                seen.add(key)
                agree = verifiers[at].passes(value) == ours
                outcome = AGREE if agree else departure(both, place, value, ours) or UNEXPLAINED
                yield Verdict(f"{value[0]} at {place} for {expected.value[at]}", ours, outcome)


def spread_verdicts(both):
    """On whole tensors just within and beyond the limits on the errors' variance and bias."""
    expected = replace(both.ours, flushed=None)
    if expected.variance is None:
        return
    names, by_the_text = corrected(both)
    units = np.where(np.isfinite(expected.units), expected.units, 0.0)
    turns = np.resize([1, -1], units.shape)
    for label, errors in (("alternating", units * turns), ("high", units), ("low", -units)):
        for actual, ours in _either_side(expected, errors):
            if both.arms.passes(actual) == ours:
                outcome = AGREE
            elif names and by_the_text.passes(actual) == ours:
                outcome = " and ".join(names)
            else:
                outcome = UNEXPLAINED
            yield Verdict(f"{label} errors: {expected.spread(actual)}", ours, outcome)


def _either_side(expected, errors):
    """The largest multiple of `errors` whose spread we accept, and the next, with our verdicts."""
    ends = [0.0, expected.limit[1]]

    def moved(times):
        return nearest(expected.reference + times * errors, expected.type)

    for _ in range(_HALVINGS):
        middle = sum(ends) / 2
        ends[expected.spread(moved(middle)) is not None] = middle
    for actual in map(moved, ends):
        yield actual, bool(expected.accepts(actual).all()) and expected.spread(actual) is None


def verdicts(test, count):
    for both in judges(test):
        yield from element_verdicts(both, count)
        yield from spread_verdicts(both)


def nudged_sample(tests, cap):
    return sample([test for test in tests if _has_range(test)], cap, _flavour, most_size=3000)


def _places(both, count):
    """Elements of every class of input and result first, and then any."""
    reference = both.ours.reference
    arrays = [(both.ours.type, reference)] + [
        (operand.type, np.broadcast_to(array, reference.shape))
        for operand, array in zip(both.binding.node.inputs, both.inputs, strict=True)
        if array.ndim == reference.ndim
        and all(size in (1, full) for size, full in zip(array.shape, reference.shape, strict=True))
    ]
    classes = np.zeros(reference.size, np.int64)
    with np.errstate(invalid="ignore"):
        for type, array in arrays:
            kind, wide = TYPES[type], array.astype(np.float64).ravel()
            edges = [5e-324, kind.smallest_normal or 1, kind.highest, np.inf]
            level = np.digitize(np.abs(wide), edges) + np.isnan(wide)
            classes = 12 * classes + 2 * level + np.signbit(wide)
    order = np.random.default_rng(0).permutation(reference.size)
    firsts = np.unique(classes[order], return_index=True)[1]
    return np.concatenate([order[np.sort(firsts)], np.delete(order, firsts)[:count]])[:count]


def _at(expected, places):
    return replace(
        expected,
        value=expected.value.reshape(-1)[places],
        unit=None if expected.unit is None else expected.units.reshape(-1)[places],
        flushed=expected.flushed and _at(expected.flushed, places),
    )


def _candidates(expected):
    """An end's nearest value and its two neighbours hold the last right and first wrong one."""
    kind = TYPES[expected.type]
    for each in filter(None, (expected, expected.flushed)):
        for end in (each.range.low, each.range.high):
            if kind.is_float:
                middle = nearest(np.clip(end, kind.lowest, kind.highest), kind.name)
                yield middle
                for limit in (kind.lowest, kind.highest):
                    with np.errstate(all="ignore"):
                        yield np.nextafter(middle, np.full_like(middle, limit))
            else:
                for step in (-1, 0, 1):
                    yield np.clip(end + step, kind.lowest, kind.highest).astype(kind.dtype)
    if kind.is_float:
        for special in (0.0, -0.0, np.inf, -np.inf, np.nan):
            yield np.full(expected.value.shape, special).astype(kind.dtype)
