"""Matrix products, and convolution by im2col or Winograd's transforms."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.fused.right.arithmetic import Arithmetic, Step
from benchmarks.fused.right.elementwise import erf_gelu
from benchmarks.fused.right.kernel import Attrs, Recipe
from benchmarks.fused.right.styles import (
    BOLD_DOWN,
    BOLD_UP,
    FAST,
    FINITE,
    FLUSHED,
    HALF,
    NARROW_FACTORS,
    PLAIN,
    WINOGRAD,
    rounding,
)
from benchmarks.fused.right.sums import Array

# Lavin and Gray's B transposed, G and A transposed, by the side of an output tile.
TRANSFORMS: dict[int, tuple[list[list[float]], ...]] = {
    2: (
        [[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]],
        [[1, 0, 0], [1 / 2, 1 / 2, 1 / 2], [1 / 2, -1 / 2, 1 / 2], [0, 0, 1]],
        [[1, 1, 1, 0], [0, 1, -1, -1]],
    ),
    4: (
        [
            [4, 0, -5, 0, 1, 0],
            [0, -4, -4, 1, 1, 0],
            [0, 4, -4, -1, 1, 0],
            [0, -2, -1, 2, 1, 0],
            [0, 2, -1, -2, 1, 0],
            [0, 4, 0, -5, 0, 1],
        ],
        [
            [1 / 4, 0, 0],
            [-1 / 6, -1 / 6, -1 / 6],
            [-1 / 6, 1 / 6, -1 / 6],
            [1 / 24, 1 / 12, 1 / 6],
            [1 / 24, -1 / 12, 1 / 6],
            [0, 0, 1],
        ],
        [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]],
    ),
}


def linear(
    fp: Arithmetic, attrs: Attrs, x: Array, weight: Array, bias: Array, bias_first: bool = False
) -> Array:
    if bias_first:
        result = fp.dot(x, weight, bias)
    else:
        result = fp.round(fp.dot(x, weight), Step.PRODUCT) + bias
    result = fp.round(result, Step.PRODUCT)
    if attrs["activation"] == "RELU":
        result = np.maximum(result, 0)
    return erf_gelu(fp, result) if attrs["activation"] == "GELU" else result


def matmul(fp: Arithmetic, attrs: Attrs, left: Array, right: Array, *zero_points: Array) -> Array:
    return fp.dot(left, np.ascontiguousarray(right.swapaxes(-1, -2)))


def _output_shape(attrs: Attrs, x: Array, weight: Array) -> tuple[int, int, int, int]:
    top, bottom, left, right = attrs["pad"]
    (sy, sx), (dy, dx) = attrs["stride"], attrs["dilation"]
    height = (x.shape[1] + top + bottom - (weight.shape[1] - 1) * dy - 1) // sy + 1
    width = (x.shape[2] + left + right - (weight.shape[2] - 1) * dx - 1) // sx + 1
    return len(x), height, width, len(weight)


def _columns(attrs: Attrs, x: Array, weight: Array, groups: int) -> Array:
    """Lay the windows out as [group, output pixel, tap and channel], with zeros for padding."""
    top, bottom, left, right = attrs["pad"]
    (sy, sx), (dy, dx) = attrs["stride"], attrs["dilation"]
    _, height, width, _ = weight.shape
    x = np.pad(x, ((0, 0), (top, bottom), (left, right), (0, 0)))
    x = x.reshape(*x.shape[:3], groups, -1)
    spans = ((height - 1) * dy + 1, (width - 1) * dx + 1)
    windows = sliding_window_view(x, spans, (1, 2))[:, ::sy, ::sx, ..., ::dy, ::dx]  # type: ignore[call-overload]
    columns: Array = windows.transpose(3, 0, 1, 2, 5, 6, 4)
    return columns.reshape(groups, -1, height * width * x.shape[-1])


def im2col(
    fp: Arithmetic,
    attrs: Attrs,
    x: Array,
    weight: Array,
    bias: Array,
    *zero_points: Array,
    direct: bool = False,
) -> Array:
    """Convolve. A direct kernel starts from the bias and skips the padding."""
    groups = attrs.get("groups", 1)
    columns = _columns(attrs, x, weight, groups)
    filters = weight.reshape(groups, -1, columns.shape[-1])
    bias = np.broadcast_to(bias, len(weight)).reshape(groups, 1, -1)
    if direct:
        live = _columns(attrs, np.ones((*x.shape[:3], weight.shape[3]), bool), weight, 1)[0]
        result = fp.dot(columns, filters, bias, live)
    else:
        result = fp.round(fp.dot(columns, filters), Step.PRODUCT) + bias
    return result.swapaxes(0, 1).reshape(_output_shape(attrs, x, weight))


def winograd(
    fp: Arithmetic,
    attrs: Attrs,
    x: Array,
    weight: Array,
    bias: Array,
    *zero_points: Array,
    tile: int = 4,
) -> Array:
    """Convolve by F(tile×tile, 3×3), or directly where that does not apply."""
    if weight.shape[1:3] != (3, 3) or {*attrs["stride"], *attrs["dilation"]} != {1}:
        return im2col(replace(fp, drop=None), attrs, x, weight, bias, direct=True)
    if fp.drop:  # A term of the convolution, not of the transformed product.
        weight = fp.drop(weight.reshape(len(weight), -1)).reshape(weight.shape)
    bt, g, at = (np.array(matrix, np.float32) for matrix in TRANSFORMS[tile])
    batch, height, width, channels = _output_shape(attrs, x, weight)
    top, bottom, left, right = attrs["pad"]
    groups, side, depth = attrs.get("groups", 1), tile + 2, weight.shape[3]
    x = np.pad(x, ((0, 0), (top, bottom + -height % tile), (left, right + -width % tile), (0, 0)))
    tiles = sliding_window_view(x, (side, side), (1, 2))[:, ::tile, ::tile]  # type: ignore[call-overload]
    data = (bt @ tiles @ bt.T).reshape(-1, groups, depth, side, side)
    filters = (g @ weight.transpose(0, 3, 1, 2) @ g.T).reshape(groups, -1, depth, side, side)
    sums = Arithmetic().dot(data.transpose(3, 4, 1, 0, 2), filters.transpose(3, 4, 0, 1, 2))
    sums = sums.transpose(3, 2, 4, 0, 1).reshape(*tiles.shape[:3], channels, side, side)
    image = (at @ sums @ at.T).transpose(0, 1, 4, 2, 5, 3)
    result: Array = image.reshape(batch, tiles.shape[1] * tile, -1, channels)
    return fp.flush(result[:, :height, :width] + bias)


DIRECT = ("direct", "Starts from the bias and skips the padding", {"direct": True})
IM2COL = ("im2col", "Multiplies the padding")

RECIPES = [
    *(
        Recipe("linear", linear, style)
        for style in (rounding(Step.PRODUCT), FLUSHED, BOLD_UP, FINITE, HALF, *NARROW_FACTORS)
    ),
    Recipe(
        "linear", linear, BOLD_DOWN, "bias_first", "Sums the bias as a term", {"bias_first": True}
    ),
    *(Recipe("matmul", matmul, style) for style in NARROW_FACTORS),
    *(Recipe("grouped_conv2d", im2col, style, *IM2COL) for style in (BOLD_DOWN, FAST, HALF)),
    Recipe("grouped_conv2d", im2col, PLAIN, *DIRECT),
    *(
        recipe
        for op in ("grouped_conv2d", "conv2d")
        for recipe in (
            *(Recipe(op, im2col, style, *IM2COL) for style in NARROW_FACTORS),
            *(
                Recipe(op, winograd, WINOGRAD, f"f{n}", f"Runs F({n}×{n}, 3×3)", {"tile": n})
                for n in TRANSFORMS
            ),
        )
    ),
]
