"""The C library's `exp` of many values, most of them found in vector registers.

With x = (128 k + j) log(2) / 128 + r, the result is 2^k 2^(j/128) exp(r), which is worked out to
a hundredth of a ULP. Unless it lies near the middle of two float64, any C library that errs by
0.512 ULP or less, as glibc does, must round it as we do. The library is asked for the rest.
"""

import math
from decimal import Context, Decimal
from functools import cache
from typing import Any

import numpy as np

from tvcore.model.types import Array
from tvref.kernels.jit import helper, kernel, reads, writes

_BITS, _CHUNK = 7, 512
_STEPS = 1 << _BITS
# How near the middle is too near, for a result from 1 to 2.
_DOUBT = 0.022 * 2.0**-52
_DIGITS = Context(40)
_LOG_STEP = _DIGITS.divide(_DIGITS.ln(Decimal(2)), _STEPS)
# The first part is short enough that its multiples are exact.
_STEP = round(float(_LOG_STEP) * 2**40) / 2**40
_STEP_REST = float(_DIGITS.subtract(_LOG_STEP, Decimal(_STEP)))


@cache
def _powers() -> Array:
    """List each 2^(j/128) as a float64, and then what each of those lacks."""
    exact = [_DIGITS.exp(_DIGITS.multiply(_LOG_STEP, j)) for j in range(_STEPS)]
    rests = [_DIGITS.subtract(power, Decimal(float(power))) for power in exact]
    return np.array(exact + rests, np.float64)


def exp_of_many(values: Array, out: Array) -> None:
    """Fill `out` with the exponentials of `values`. Both are flat."""
    powers, rests = np.empty((2, _CHUNK))
    _exp(values, _powers(), np.empty(_CHUNK, np.uintp), powers, rests, out)


@helper
def _reduced(x: float) -> tuple[float, Any]:
    """Return r and 128 k + j. Where the result may not be a normal number, r is NaN."""
    is_normal = abs(x) < 700
    steps = np.rint(x * (1 / _STEP)) if is_normal else 0.0
    return x - steps * _STEP - steps * _STEP_REST if is_normal else math.nan, np.int32(steps)


@kernel(*[reads("float64")] * 2, writes("uintp"), *[writes("float64")] * 3)
def _exp(
    values: Array, table: Array, places: Array, powers: Array, rests: Array, out: Array
) -> None:
    for start in range(0, values.size, _CHUNK):
        xs, ys = values[start : start + _CHUNK], out[start : start + _CHUNK]
        for at in range(xs.size):
            places[at] = _reduced(xs[at])[1] & (_STEPS - 1)
        for at in range(xs.size):  # Looking up has a loop to itself, so that the others vectorise.
            powers[at], rests[at] = table[places[at]], table[places[at] + np.uintp(_STEPS)]
        for at in range(xs.size):
            (r, steps), power = _reduced(xs[at]), powers[at]
            series = 1 / 2 + r * (1 / 6) + r * r * (1 / 24 + r * (1 / 120) + r * r * (1 / 720))
            tail = power * (r + r * r * series) + rests[at]
            y, scale = power + (tail + _DOUBT), np.int64((steps >> _BITS) + 1023 << 52)
            otherwise = 0.0 if xs[at] < -750 else -1.0
            ys[at] = y * scale.view(np.float64) if y == power + (tail - _DOUBT) else otherwise
        count = 0
        for at in range(xs.size):  # A list of the doubtful costs less than mispredicted jumps.
            places[np.uintp(count)] = at
            count += ys[at] < 0
        for at in places[:count]:
            ys[at] = math.exp(xs[at])
