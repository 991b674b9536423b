"""Holds what a kernel is said to have computed against what it gave."""

import numpy as np

from benchmarks.diagnosis.patterns import Failure
from benchmarks.diagnosis.runs import FaultRun
from tvcheck.diagnosis.instead.impulses import WrongTerms
from tvcheck.diagnosis.instead.mistakes.tensors import zero_of
from tvcheck.diagnosis.instead.search import Finding
from tvcheck.harness.observation import kernel_of
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array

# The share of a call's wrong elements that must match. Others may be too barely wrong to tell.
_MATCHING = 0.9


def predicts(finding: Finding, failure: Failure) -> bool | None:
    """Whether its prediction gives a failure's wrong elements. None if they are not at hand."""
    if not (seen := failure.call):
        return None if failure.outcome.mismatch else False
    if (predicted := finding.hypothesis.predict(seen)) is None:
        return False
    with np.errstate(all="ignore"):
        outputs = zip(seen.expected, seen.actual, predicted, strict=True)
        return bool(np.concatenate([matches(*each) for each in outputs]).mean() >= _MATCHING)


def matches(expected: Expected, actual: Array, predicted: Array) -> Array:
    """Mark the wrong elements that lie far nearer to the prediction than to the right value."""
    traits, wrong = TYPES[expected.type], ~expected.accepts(actual)
    values = np.reshape(predicted, actual.shape)[wrong]
    if not traits.is_float and values.dtype.kind == "f":
        values = np.rint(values)
    guess, found = (each.astype(traits.dtype).astype(float) for each in (values, actual[wrong]))
    error, residual = np.abs(found - expected.reference[wrong]), np.abs(found - guess)
    is_same = (guess == found) & ((error != 0) | (np.signbit(guess) == np.signbit(found)))
    is_same |= np.isnan(guess) & np.isnan(found)
    # The kernel may round in its own way, as far as a right one may.
    rounding = expected.units[wrong] * max(expected.limit)
    rounding = rounding + (traits.ulp(found) if traits.is_float else 0)
    room = np.fmax(rounding, np.fmin(error, np.abs(found)) / 64)
    return np.asarray(is_same | ((residual <= room) & ~(2 * residual >= error)))


def has_those_terms(claim: WrongTerms, run: FaultRun) -> bool:
    """Give the faulty kernel and the right one each element alone, and compare their factors."""
    seen, fault = claim.seen, run.fault
    right = run.cases.harness(fault.unfaulted, fault.precision)
    kernels = kernel_of(right, seen), kernel_of(run.harness, seen)
    x, zero = seen.inputs[0], zero_of(seen.node.inputs[0].name, seen)

    def responses(*places: tuple[int, ...]) -> Array:
        alone = np.full(x.shape, zero).astype(x.dtype)
        for at in places:
            alone[at] = x[at]
        return np.array([float(k([alone, *seen.inputs[1:]])[0][claim.element]) for k in kernels])

    base = responses()
    for at, *stated in claim.terms:
        factors = (responses(at) - base) / (float(x[at]) - zero)
        if not np.abs(factors - stated).max() <= abs(stated[0] - stated[1]) / 4:
            return False
    return bool(claim.terms)
