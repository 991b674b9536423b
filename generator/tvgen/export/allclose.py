"""One rtol and one atol that pass every accepted result, as ONNX's runner compares them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array
from tvgen.export.accepted import ends_of, right_value

# ONNX states no accuracy, so a runtime is right if it meets the defaults of ONNX's own tests.
_USUAL_RTOL, _USUAL_ATOL = 1e-3, 1e-7
_RTOLS = [2.0**-power for power in range(1, 25)]


def tolerance(outputs: Sequence[Expected]) -> tuple[float, float]:
    """Find the tightest rtol and atol. NotImplementedError if none is both fair and of use."""
    if any(output.ties is not None for output in outputs):
        raise NotImplementedError("tied values leave a choice of index, which no tolerance can say")
    inexact = [output for output in outputs if output.unit is not None]
    if not inexact:
        return 0.0, 0.0
    size, reach = (np.concatenate(arrays) for arrays in zip(*map(_reach, inexact), strict=True))
    if not reach.any() and all(map(_is_rounded, inexact)):
        return 0.0, 0.0
    usual = any(TYPES[output.type].is_float and not _is_rounded(output) for output in inexact)
    least_rtol, least_atol = (_USUAL_RTOL, _USUAL_ATOL) if usual else (0.0, 0.0)
    pairs = [
        (rtol, float((reach - rtol * size).max(initial=least_atol)))
        for rtol in (least_rtol, *(rtol for rtol in _RTOLS if rtol > least_rtol))
    ]
    tiny = np.finfo(np.float64).tiny
    rtol, atol = min(pairs, key=lambda pair: np.log(pair[1] + pair[0] * size + tiny).sum())
    if size.any() and (size <= atol + rtol * size).all():
        raise NotImplementedError("one rtol and one atol for all elements would pass zeros")
    # The runner works out the tolerance in the tensor's own type, and rounds on the way.
    floats = [TYPES[output.type] for output in inexact if TYPES[output.type].is_float]
    step = max((2.0**-traits.fraction_bits for traits in floats), default=0.0)
    subnormals = (traits.smallest_normal * 2.0**-traits.fraction_bits for traits in floats)
    least = max(subnormals, default=0.0)
    return rtol * (1 + 2 * step), atol * (1 + 2 * step) + least


def _is_rounded(expected: Expected) -> bool:
    """Say whether the result is rounded only once, which any ONNX runtime can be held to."""
    return expected.limit[1] <= 0.5


def _reach(expected: Expected) -> tuple[Array, Array]:
    """Return each finite result's magnitude, and the furthest an accepted value lies from it."""
    expected = replace(expected, flushed=None)
    value, low, high = (
        np.ravel(array).astype(np.float64) for array in (right_value(expected), *ends_of(expected))
    )
    finite, may_be_nan = np.isfinite(value), np.ravel(expected.range.nan)
    bounded = np.isfinite(low) & np.isfinite(high) & ~may_be_nan
    alone = np.where(np.isnan(value), low > high, (low == high) & ~may_be_nan)
    if not np.where(finite, bounded, alone).all():
        raise NotImplementedError("a result may be finite or not, which no tolerance can say")
    value, low, high = value[finite], low[finite], high[finite]
    return np.abs(value), np.maximum(high - value, value - low)
