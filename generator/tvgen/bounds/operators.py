"""Runs the reference on one node, and turns the spec's accuracy into accepted ranges."""

import math
import traceback
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.node import Operand
from tvcore.model.slabs import slabs
from tvcore.model.types import TYPES, Array, element_type, widen
from tvcore.userfiles.scope import Scope, Variable
from tvgen.bind.nodes import Binding
from tvgen.bounds.checks import check_finite, check_reachable
from tvgen.bounds.slabs import in_slabs, is_worth_cutting
from tvgen.spec.accuracy import RESULT
from tvgen.spec.model import Accuracy, DotProduct
from tvgen.values import dot_sets
from tvref.registry import Undefined

# TOSA's limits on a dot product, for each rounding in it: on one error, and on their variance.
_ERROR_LIMIT = 2.0
_VARIANCE_LIMIT = 4 * 0.4
# A unit too small to admit another value, which still leaves the sign of a zero open.
_NEARLY_NO_ERROR = float(np.finfo(np.float64).smallest_normal)


def expect(binding: Binding, inputs: Sequence[Array], dot_set: int | None = None) -> list[Expected]:
    """The accepted outputs. `dot_set` is the number of TOSA's data set, if `inputs` are one."""
    with np.errstate(all="ignore"):
        outputs = _accepted(binding, inputs, dot_set, flush=False)
        if not any(map(_has_subnormals, binding.node.inputs, inputs)):
            return outputs
        others = _accepted(binding, inputs, dot_set, flush=True)
        return [
            first if _adds_nothing(first, second) else replace(first, flushed=second)
            for first, second in zip(outputs, others, strict=True)
        ]


def _accepted(
    binding: Binding, inputs: Sequence[Array], dot_set: int | None, flush: bool
) -> list[Expected]:
    def compute(binding: Binding, inputs: Sequence[Array]) -> list[Expected]:
        inputs = list(map(_flushed, binding.node.inputs, inputs)) if flush else inputs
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


def subnormal(operand: Operand, values: Array) -> Array:
    """Where float64 `values` hold a subnormal that a backend may flush."""
    element = TYPES[operand.type]
    return np.asarray(
        (np.abs(values) < element.smallest_normal * element.may_flush) & (values != 0)
    )


def _has_subnormals(operand: Operand, array: Array) -> bool:
    return TYPES[operand.type].may_flush and any(
        subnormal(operand, widen(array[slab])).any() for slab in slabs(array.shape)
    )


def _flushed(operand: Operand, array: Array) -> Array:
    if not _has_subnormals(operand, array):
        return array
    flushed = np.empty(array.shape, array.dtype)
    for slab in slabs(array.shape):
        values = widen(array[slab])
        flushed[slab] = np.where(subnormal(operand, values), values * 0, values)
    return flushed


def _adds_nothing(first: Expected, second: Expected) -> bool:
    if first.unit is None:
        return first.accepts_all(second.value)
    same = partial(np.array_equal, equal_nan=True)
    pairs = ((part, second.part(slab)) for slab, part in first.parts())
    return all(same(a.value, b.value) and same(a.units, b.units) for a, b in pairs)


def results(binding: Binding, inputs: Sequence[Array], magnitudes: bool = False) -> list[Array]:
    """The reference's outputs, checked against those that the spec declares."""
    spec, node = binding.spec, binding.node
    try:
        found = spec.reference(node, inputs, magnitudes)
    except Undefined:
        raise
    except (Exception, SystemExit) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        spec.place.fail(
            f"the reference raised {type(error).__name__}: {error} ({last.filename}:"
            f"{last.lineno}); make its arguments and the spec's inputs and attrs agree"
        )
    shapes = [list(each.shape) for each in found], [list(each.shape) for each in node.outputs]
    if shapes[0] != shapes[1] or any(each.dtype.kind in "OUSc" for each in found):
        (spec.outputs[0].place if spec.outputs else spec.place).fail(
            f"the reference gives the shapes {shapes[0]}, and the spec {shapes[1]}; "
            "return one array of numbers for each output, or correct the spec"
        )
    return found


def accuracy_of(binding: Binding, output: Operand) -> Accuracy | None:
    """None means exact. Without a `when`, an accuracy applies to float outputs."""
    for each in binding.spec.accuracy:
        if each.when.holds(binding.scope()) if each.when else TYPES[output.type].is_float:
            return each
    return None


def unrounded(
    binding: Binding, inputs: Sequence[Array], dot_set: int | None = None
) -> list[Expected]:
    """As `expect`, but exact results stay as the reference gave them, and none is flushed."""
    outputs = []
    for index, (output, value) in enumerate(
        zip(binding.node.outputs, results(binding, inputs), strict=True)
    ):
        accuracy, element = accuracy_of(binding, output), TYPES[output.type]
        expected = Expected(output.name, output.type, value)
        if accuracy is None or accuracy.ulp == (0, 0):
            outputs.append(replace(expected, signed_zero=accuracy is None and element.is_float))
            continue
        expected = replace(expected, value=value.astype(np.float64, copy=False))
        if accuracy.ulp:
            unit: Array | Literal["ulp"] = "ulp" if element.is_float else np.array(1.0)
            expected = replace(expected, unit=unit, limit=accuracy.ulp)
        elif accuracy.dot_product:
            sizes = magnitudes(binding, accuracy.dot_product, inputs)
            total = results(binding, sizes, magnitudes=True)[index]
            expected = dot_product(binding, accuracy.dot_product, expected, total, dot_set)
        else:
            expected = replace(expected, unit=_formula(binding, accuracy, inputs, expected.value))
        if accuracy.exact_at_specials:
            first = widen(inputs[0])
            if (special := (first == 0) | ~np.isfinite(first)).any():
                expected = _exact_where(expected, special)
        outputs.append(expected)
    return outputs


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
        if (unit < 0).any():
            raise ValueError
        return unit if unit.ndim == 0 else np.broadcast_to(unit, value.shape)
    except (TypeError, ValueError):
        accuracy.bound.place.fail("a bound is 0 or more: one number, or one for each element")


def _exact_where(expected: Expected, special: Array | np.bool_) -> Expected:
    unit = np.where(special, 0.0, np.maximum(expected.units, _NEARLY_NO_ERROR))
    return replace(expected, unit=unit, signed_zero=True)


def magnitudes(binding: Binding, dot: DotProduct, inputs: Sequence[Array]) -> list[Array]:
    """The operands from which a dot product's bound is computed."""
    floor = TYPES[binding.node.inputs[0].type].smallest_normal
    sizes = [
        np.asarray(np.maximum(np.abs(widen(array)), floor)) if each.name in dot.operands else array
        for each, array in zip(binding.node.inputs, inputs, strict=True)
    ]
    if dot.local_bound and not dot.local_bound.holds(binding.scope()):
        roles = [dot.operands.get(each.name, (None,))[0] for each in binding.node.inputs]
        places = [place for place, role in enumerate(roles) if role == dot_sets.INPUT]
        largest = np.max([sizes[place].max() for place in places])
        for place in places:
            sizes[place] = np.full(sizes[place].shape, largest)
    return sizes


def dot_product(
    binding: Binding, dot: DotProduct, expected: Expected, total: Array, dot_set: int | None = None
) -> Expected:
    """`total` is the operator's result on the magnitudes."""
    scope, element = binding.scope(), TYPES[expected.type]
    try:
        finer = element_type(dot.accumulator(scope)).fraction_bits - element.fraction_bits
    except ValueError as error:
        dot.accumulator.place.fail(str(error))
    has_bias = any(role == dot_sets.BIAS for role, _ in dot.operands.values())
    roundings = math.ceil(dot.length.whole(scope) / 2 ** (finer / 2)) + has_bias
    half_step = 2.0 ** (-1 - element.fraction_bits)
    limit = _ERROR_LIMIT * roundings
    fits = np.isfinite(widen(np.asarray(total * (1 + limit * half_step)).astype(element.dtype)))
    unit = np.where(fits, np.maximum(total * half_step, element.smallest_normal), np.inf)
    return replace(
        expected,
        unit=unit,
        limit=(limit, limit),
        variance=None if dot_set is None else _VARIANCE_LIMIT * roundings,
        unbiased=dot_set in dot_sets.UNBIASED_SETS,
    )


def rounded(expected: Expected) -> Expected:
    """An exact result in its own type, which must hold it."""
    if expected.unit is not None:
        return expected
    element, value = TYPES[expected.type], expected.value
    if value.dtype == element.dtype and not element.is_narrow:
        return expected
    stored = value.astype(element.dtype, copy=False)
    held = (widen(stored) == widen(value)) | (value != value if element.has_nan else False)
    if not element.is_float:
        held &= element.spans(value)
    if not held.all():
        raise Undefined(
            f"{expected.type} cannot hold the result {value[~held].flat[0]}, "
            "though the accuracy is exact"
        )
    return replace(expected, value=stored)
