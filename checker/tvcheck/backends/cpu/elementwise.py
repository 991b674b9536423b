"""Elementwise operators: arithmetic, logic, comparisons and activations."""

import math

import numpy as np

from tvcheck.backends.cpu.integers import bit_length, centred, rounding_shift, saturate, unsigned
from tvcheck.backends.cpu.registry import OPERATORS, operator
from tvcore import Operand
from tvcore.model.types import Array

LARGER: dict[str, np.ufunc] = {"PROPAGATE": np.maximum, "IGNORE": np.fmax}
SMALLER: dict[str, np.ufunc] = {"PROPAGATE": np.minimum, "IGNORE": np.fmin}

_AS_IN_NUMPY: dict[str, np.ufunc] = {
    "abs": np.abs,
    "add": np.add,
    "bitwise_and": np.bitwise_and,
    "bitwise_not": np.invert,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
    "ceil": np.ceil,
    "cos": np.cos,
    "equal": np.equal,
    "exp": np.exp,
    "floor": np.floor,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
    "log": np.log,
    "logical_and": np.logical_and,
    "logical_left_shift": np.left_shift,
    "logical_not": np.logical_not,
    "logical_or": np.logical_or,
    "logical_xor": np.logical_xor,
    "pow": np.power,
    "reciprocal": np.reciprocal,
    "sin": np.sin,
    "sub": np.subtract,
    "tanh": np.tanh,
}
OPERATORS.update(_AS_IN_NUMPY)


@operator
def select(condition: Array, a: Array, b: Array) -> Array:
    return np.where(condition, a, b)


@operator
def maximum(a: Array, b: Array, *, nan_mode: str) -> Array:
    return np.asarray(LARGER[nan_mode](a, b))


@operator
def minimum(a: Array, b: Array, *, nan_mode: str) -> Array:
    return np.asarray(SMALLER[nan_mode](a, b))


@operator
def clamp(x: Array, *, min_val: float, max_val: float, nan_mode: str) -> Array:
    return np.asarray(SMALLER[nan_mode](LARGER[nan_mode](x, min_val), max_val))


@operator
def mul(a: Array, b: Array, shift: Array) -> Array:
    if a.dtype == np.float32:
        return np.asarray(a * b)
    return rounding_shift(a.astype(np.int64) * b.astype(np.int64), shift[0])


@operator
def intdiv(a: Array, b: Array) -> Array:
    # Without its remainder the quotient is exact, so flooring cannot differ from truncating.
    return np.asarray((a - np.fmod(a, b)) // b)


@operator
def negate(x: Array, input_zp: Array, output_zp: Array, *, out: Operand) -> Array:
    if x.dtype == np.float32:
        return -x
    return saturate(int(output_zp[0]) - centred(x, input_zp), out.type)


@operator
def arithmetic_right_shift(x: Array, shift: Array, *, round: bool) -> Array:
    return rounding_shift(x, shift) if round else x >> shift


@operator
def logical_right_shift(x: Array, shift: Array) -> Array:
    return np.asarray(unsigned(x) >> unsigned(shift))


@operator
def clz(x: Array) -> Array:
    return 32 - bit_length(unsigned(x))


@operator
def table(x: Array, entries: Array) -> Array:
    wide, entries = x.astype(np.int32), entries.astype(np.int32)
    if x.dtype == np.int8:
        return np.asarray(entries[wide + 128])
    index, fraction = (wide >> 7) + 256, wide & 127
    return np.asarray(entries[index] * (128 - fraction) + entries[index + 1] * fraction)


@operator
def rsqrt(x: Array) -> Array:
    return np.asarray(1 / np.sqrt(x))


@operator
def sigmoid(x: Array) -> Array:
    small = np.exp(-np.abs(x))  # This one cannot overflow.
    return np.asarray(np.where(x < 0, small, np.float32(1)) / (1 + small))


@operator
def erf(x: Array) -> Array:
    """Compute erf, which NumPy lacks: a Taylor series below 1, else a continued fraction."""
    size, square = np.abs(x), x * x
    series = np.zeros_like(x)
    for n in range(11, -1, -1):
        series = 2 / (math.sqrt(math.pi) * math.factorial(n) * (2 * n + 1)) - square * series
    fraction = size  # Laplace's.
    for n in range(64, 0, -1):
        fraction = size + n / 2 / fraction
    tail = np.exp(-square) / (math.sqrt(math.pi) * fraction)
    return np.where(size < 1, x * series, np.copysign(1 - tail, x))
