"""Says how wide a spec's bounds are, so that its author can see what a pass is worth."""

from collections.abc import Iterable, Iterator

import numpy as np

from tvcore.model.case import Case
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array

_MOST_SAMPLED = 4096


def widths(cases: Iterable[Case]) -> Iterator[str]:
    """Yield a line for each output and type that is not exact."""
    found: dict[str, list[Array]] = {}
    for case in cases:
        names = {output.name for output in case.subject.outputs}
        inputs = next((f"{operand.type} to " for operand in case.subject.inputs), "")
        for expected in (output for data in case.data for output in data.outputs):
            if expected.name in names and expected.unit is not None:
                types = inputs.removeprefix(f"{expected.type} to ") + expected.type
                found.setdefault(f"{expected.name}, {types}", []).append(_sampled(expected))
    for name, samples in found.items():
        shares, steps = np.concatenate(samples, axis=1)
        if shares.size:
            half, most = (
                f"±{100 * _quantile(shares, q):.2g}% ({_quantile(steps, q):,.1f} ULP)"
                for q in (0.5, 0.9)
            )
            is_open = np.isinf(shares)
            rest = f"; anything passes in {is_open.mean():.1%}" * bool(is_open.any())
            yield f"{name}: half of the elements within {half}, nine in ten within {most}{rest}"


def _sampled(expected: Expected) -> Array:
    """Some bounds, as shares of their results and in the type's steps. Zeros are left out."""
    element, stride = TYPES[expected.type], 1 + expected.value.size // _MOST_SAMPLED
    size = np.abs(expected.reference).ravel()[::stride]
    bound = expected.units.ravel()[::stride] * max(expected.limit)
    is_usual = (size > element.smallest_normal) & (size <= element.highest)
    size, bound = size[is_usual], np.nan_to_num(bound[is_usual], nan=np.inf, posinf=np.inf)
    return np.stack([bound / size, bound / (element.ulp(size) if element.is_float else 1)])


def _quantile(values: Array, share: float) -> float:
    return float(np.quantile(values, share, method="lower"))
