"""The further error of a convolution that uses Winograd's transforms, up to F(4x4, 3x3)."""

import numpy as np

from tvcore.model.types import Array
from tvref.bounded import Bounded
from tvref.bounded.arithmetic import FACTOR_BITS, FLOAT32, ULP, rounding_error
from tvref.bounded.sums import underflow
from tvref.folds import dot
from tvref.windows import Axis, map_windows

_MOST_TAPS = 3
# The other outputs of a tile lie this far to either side.
_REACH = 3
# With the points 0, ±1, ±2 and infinity, the magnitudes that the three transforms add up come to
# this many times a weight times the tile's largest input: 29.3 on each axis.
_GROWTH = 860
# The most by which the transform of the inputs alone enlarges them.
_INPUT_GROWTH = 100
# The roundings in the three transforms.
_STEPS = 30


def suits_winograd(axes: tuple[Axis, ...]) -> bool:
    is_dense = all(axis.stride == axis.spacing == 1 for axis in axes)
    return is_dense and len(axes) == 2 and 1 < max(axis.taps for axis in axes) <= _MOST_TAPS


def with_winograd(
    result: Bounded, input: Bounded, filters: Bounded, axes: tuple[Axis, ...]
) -> Bounded:
    """Widen a convolution's `result`, if the transforms suit it and are declared.

    `filters` is `[groups, taps, inputs of a group, outputs of a group]`.
    """
    precision = result.arithmetic.precision
    if not (suits_winograd(axes) and precision.allows("winograd")):
        return result
    accumulator = result.arithmetic.accumulator()
    tiles = tuple(
        axis._replace(taps=axis.taps + 2 * _REACH, before=axis.before + _REACH * axis.dilation)
        for axis in axes
    )
    # A tiny value counts as one large enough that the error allowed for it covers its loss.
    floor = underflow(accumulator) / rounding_error(accumulator)
    largest = map_windows(_sizes(input, floor), tiles, 0, lambda patches, _: patches.max(2))
    largest[~(largest * _INPUT_GROWTH < FLOAT32.highest)] = np.inf
    groups, _, group_inputs, _ = filters.shape
    rows = largest.reshape(-1, groups, group_inputs).transpose(1, 0, 2)
    weights = _sizes(filters, floor).sum(1)
    reach = _GROWTH * dot(rows, weights, "float32")
    channels = dot((rows != 0) * 1.0, (weights != 0) * 1.0, "float32")
    factor = max(2.0**-bits * precision.allows(name) for name, bits in FACTOR_BITS.items())
    unit = max(rounding_error(accumulator), ULP / 2)
    error = reach * ((channels + _STEPS) * unit + 2 * factor) + _GROWTH * channels * floor * unit
    error = np.where(reach < accumulator.highest, error, np.inf)
    return result.off_by(error.transpose(1, 0, 2).reshape(result.shape))


def _sizes(x: Bounded, floor: float) -> Array:
    sizes = np.abs(x.value) + x.radius
    return np.where(sizes == 0, 0.0, np.maximum(sizes, floor))
