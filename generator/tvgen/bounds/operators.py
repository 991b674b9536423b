"""Runs the reference on one node, and turns the spec's accuracy into accepted ranges."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.node import Operand
from tvcore.model.types import TYPES, Array, widen
from tvcore.userfiles.scope import Scope, Variable
from tvgen.bind.nodes import Binding
from tvgen.bounds import derived, dot_products
from tvgen.bounds.checks import check_finite, check_reachable
from tvgen.bounds.equal_rows import without_equal_rows
from tvgen.bounds.reference import results, with_own_bounds
from tvgen.bounds.slabs import by_period, in_slabs, is_worth_cutting
from tvgen.bounds.subnormals import flushed, has_subnormals
from tvgen.bounds.ties import tie_labels
from tvgen.spec.accuracy import RESULT
from tvgen.spec.model import Accuracy
from tvref.undefined import Undefined

# A unit too small to admit another value, which still leaves the sign of a zero open.
_NEARLY_NO_ERROR = float(np.finfo(np.float64).smallest_normal)


def expect(binding: Binding, inputs: Sequence[Array], dot_set: int | None = None) -> list[Expected]:
    """The accepted outputs. `dot_set` is the number of TOSA's data set, if `inputs` are one."""
    if found := by_period(binding, inputs, expect):
        return found
    with np.errstate(all="ignore"):
        if binding.spec.is_derived:
            return without_equal_rows(binding, inputs, _derived)
        outputs = _accepted(binding, inputs, dot_set, flush=False)
        may_flush = all(accuracy.may_flush for accuracy in binding.spec.accuracy)
        if not (may_flush and any(map(has_subnormals, binding.node.inputs, inputs))):
            return outputs
        others = _accepted(binding, inputs, dot_set, flush=True)
        return [
            first if _adds_nothing(first, second) else replace(first, flushed=second)
            for first, second in zip(outputs, others, strict=True)
        ]


def _derived(binding: Binding, inputs: Sequence[Array]) -> list[Expected]:
    outputs = binding.node.outputs
    ranges = map(derived.stored, outputs, derived.carry(binding, inputs))
    return list(map(rounded, map(derived.expected_of, outputs, ranges)))


def _accepted(
    binding: Binding, inputs: Sequence[Array], dot_set: int | None, flush: bool
) -> list[Expected]:
    def compute(binding: Binding, inputs: Sequence[Array]) -> list[Expected]:
        inputs = list(map(flushed, binding.node.inputs, inputs)) if flush else inputs
        outputs = unrounded(binding, inputs, dot_set)
        check_bounds(binding, inputs, outputs)
        return list(map(rounded, outputs))

    if not is_worth_cutting(binding):
        return compute(binding, inputs)
    accuracy = accuracy_of(binding, binding.node.outputs[0])

    def compute_slab(binding: Binding, inputs: Sequence[Array]) -> Expected:
        [part] = compute(binding, inputs)
        # All slabs must have their units in one form, those without a special value too.
        if accuracy and accuracy.exact_at_specials and not part.signed_zero:
            return _exact_where(part, np.False_)
        return part

    return [in_slabs(binding, inputs, compute_slab)]


def _adds_nothing(first: Expected, second: Expected) -> bool:
    if first.unit is None:
        return replace(first).accepts_all(second.value)
    pairs = ((part, second.part(slab)) for slab, part in first.parts())
    return all(_are_same(a.value, b.value) and has_same_units(a, b) for a, b in pairs)


def has_same_units(first: Expected, second: Expected) -> bool:
    # On copies, so that the units worked out here are not kept with the case.
    units = [
        x.unit if isinstance(x.unit, np.ndarray) else replace(x).units for x in (first, second)
    ]
    return _are_same(*units)


def _are_same(first: Array, second: Array) -> bool:
    """NaN counts as equal to NaN."""
    differs = first != second
    if not np.count_nonzero(differs):
        return True
    return not np.count_nonzero(differs & ((first == first) | (second == second)))


@lru_cache(maxsize=16)  # Each data set of a case asks several times.
def accuracy_of(binding: Binding, output: Operand) -> Accuracy | None:
    """None means exact. Without a `when`, an accuracy applies to float outputs."""
    for each in binding.spec.accuracy:
        is_general = TYPES[output.type].is_float or each.is_derived or each.is_returned
        applies = each.when.holds(binding.scope()) if each.when else is_general
        if (
            applies
            and not each.is_exact
            and (not each.precision or binding.precision.allows(each.precision))
        ):
            return each
    return None


def unrounded(
    binding: Binding, inputs: Sequence[Array], dot_set: int | None = None
) -> list[Expected]:
    """As `expect`, but exact results stay as the reference gave them, and none is flushed."""
    if binding.spec.is_returned:
        return _returned(binding, inputs)
    outputs, alternatives = [], [each for each in binding.spec.accuracy if each.is_exact]
    for index, (output, value) in enumerate(
        zip(binding.node.outputs, results(binding, inputs), strict=True)
    ):
        accuracy, element = accuracy_of(binding, output), TYPES[output.type]
        keeps = not all(each.may_flush for each in ([accuracy] if accuracy else alternatives))
        around = partial(Expected, output.name, output.type, keeps_subnormals=keeps)
        if accuracy is None or accuracy.ulp == (0, 0):
            ties = None if accuracy else _ties(binding, inputs, output, value)
            outputs.append(around(value, signed_zero=not accuracy and element.is_float, ties=ties))
            continue
        value = value.astype(np.float64, copy=False)
        if accuracy.ulp:
            expected = around(value, "ulp" if element.is_float else np.array(1.0), accuracy.ulp)
        elif dot := accuracy.dot_product:
            expected = around(value)
            sizes = dot_products.magnitudes(binding, dot, inputs)
            total = results(binding, sizes, magnitudes=True)[index]
            accumulator = dot_products.accumulator_of(binding, dot)
            expected = dot_products.dot_product(binding, dot, expected, total, accumulator, dot_set)
            expected = dot_products.as_declared(binding, dot, inputs, expected, index)
        else:
            expected = around(value, _formula(binding, accuracy, inputs, value))
        if accuracy.exact_at_specials:
            first = widen(inputs[0])
            if np.count_nonzero(special := (first == 0) | ~np.isfinite(first)):
                expected = _exact_where(expected, special)
        outputs.append(expected)
    return outputs


def _returned(binding: Binding, inputs: Sequence[Array]) -> list[Expected]:
    pairs = with_own_bounds(binding, list(map(widen, inputs)))
    return [
        Expected(output.name, output.type, value if unit is None else value * 1.0, unit)
        for output, (value, unit) in zip(binding.node.outputs, pairs, strict=True)
    ]


def _ties(binding: Binding, inputs: Sequence[Array], output: Operand, value: Array) -> Array | None:
    for accuracy in binding.spec.accuracy:
        if name := accuracy.ties.get(output.name):
            source = inputs[[operand.name for operand in binding.node.inputs].index(name)]
            try:
                return tie_labels(source, value)
            except (IndexError, ValueError):
                accuracy.place.fail(f'"{output.name}" must index the last axis of "{name}"')
    return None


def check_bounds(binding: Binding, inputs: Sequence[Array], outputs: Sequence[Expected]) -> None:
    """Refuse an accuracy that would pass every backend on these inputs, or none."""
    for output, expected in zip(binding.node.outputs, outputs, strict=True):
        if expected.unit is not None and (accuracy := accuracy_of(binding, output)):
            if formula := accuracy.without_inf:
                unstated = partial(_formula, binding, formula, inputs, expected.value)
                check_finite(accuracy, expected, unstated)
            check_reachable(accuracy, expected)


def _formula(binding: Binding, accuracy: Accuracy, inputs: Sequence[Array], value: Array) -> Array:
    assert accuracy.bound
    local = {name: Variable(each.place, each) for name, each in accuracy.let.items()}
    found = accuracy.bound(Scope({RESULT: value}, local, binding.scope(inputs)))
    try:
        unit = np.asarray(found, np.float64)
        if np.count_nonzero(unit < 0):
            raise ValueError
        return unit if unit.shape in ((), value.shape) else np.broadcast_to(unit, value.shape)
    except (TypeError, ValueError):
        accuracy.bound.place.fail("a bound is 0 or more: one number, or one for each element")


def _exact_where(expected: Expected, special: Array | np.bool_) -> Expected:
    unit = np.where(special, 0.0, np.maximum(expected.units, _NEARLY_NO_ERROR))
    return replace(expected, unit=unit, signed_zero=True)


def rounded(expected: Expected) -> Expected:
    """An exact result in its own type, which must hold it."""
    if expected.unit is not None:
        return expected
    element, value = TYPES[expected.type], expected.value
    if value.dtype == element.dtype and not element.is_narrow:
        return expected
    stored = value.astype(element.dtype, copy=False)
    held = widen(stored) == widen(value)
    if element.has_nan:
        held |= value != value
    elif not element.is_float and element.bits < 8 * element.dtype.itemsize:
        held &= element.spans(value)
    if np.count_nonzero(held) < held.size:
        raise Undefined(
            f"{expected.type} cannot hold the result {value[~held].flat[0]}, "
            "though the accuracy is exact"
        )
    return replace(expected, value=stored)
