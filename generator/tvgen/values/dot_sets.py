"""TOSA's six dot-product data sets, the only data on which its variance and bias limits hold."""

import math

import numpy as np

from tvcore.model.types import Array, ElementType

SETS = range(6)
NAMES = {f"dot_product_{number}": number for number in SETS}
UNBIASED_SETS = (3, 4, 5)
LEAST_OUTPUTS = 1000
INPUT, WEIGHT, BIAS = range(3)

_SEED = 0x705A5E75


def _sequence(number: int, start: int, count: int) -> Array:
    """Draw values from -1 to 1 from the generator r -> r * m + 1, which sums the powers of m."""
    factor = (8 * number + 1) * _SEED % (1 << 32)
    powers = np.cumprod(np.full(start + count, factor, np.uint32), dtype=np.uint32)
    states = (np.cumsum(powers, dtype=np.uint32) + np.uint32(1))[start:]
    sizes = (states & 0x7FFFFFFF).astype(np.float32) / np.float32(0x7FFFFFFF)
    return np.where(states >> 31, -sizes, sizes).astype(np.float64)


def largest_factor(input: ElementType, output: ElementType) -> float:
    """Return the largest input value whose square the output type holds."""
    root = np.array(min(math.sqrt(output.highest), input.highest))
    return float(root - root % input.ulp(root))


def dot_set(number: int, role: int, terms: Array, length: int, most: float, start: int) -> Array:
    """Draw one operand of a set. `terms` has each element's place in its sum of `length` terms.

    `start` counts the elements of earlier operands in the same role.
    """

    def drawn(offset: int, streams: int = 1) -> list[Array]:
        values = _sequence(3 * number + offset, start * streams, terms.size * streams)
        return [values[part::streams].reshape(terms.shape) for part in range(streams)]

    scale = most / math.sqrt(length)
    if number == 1:
        sign, rest = drawn(role, 2)
        scale = most**2 / (length + 1) if role == BIAS else most / math.sqrt(length + 1)
        return np.asarray(scale * (np.where(sign < 0, -0.75, 0.75) + rest / 4))
    if role == BIAS:
        return np.zeros(terms.shape)
    if number == 2:
        return np.where(terms == 0, 1.0, drawn(role)[0] / math.sqrt(length))
    if number == 3:
        first, second = drawn(role, 2)
        return np.where(terms == 0, np.where(first < 0, -16.0, 16.0), np.exp(2 * first) * second)
    if number == 5:
        return scale * drawn(role)[0]
    # In sets 0 and 4, input and weight take turns to be zero.
    mine = (drawn(0)[0] < 0) == (role == WEIGHT)
    values = np.where(mine, drawn(1)[0], 0.0)
    if number == 0:
        return values
    return np.where(terms == length // 2, np.where(mine, 0.5, -0.5), scale * values)
