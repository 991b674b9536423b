"""Matrix products, as batches of rank 3."""

import math

import numpy as np

from tvcore.model.types import Shape
from tvgen.importing.lowering.elementwise import aligned
from tvgen.importing.lowering.layout import transpose
from tvgen.importing.lowering.quantised import deviations, rescale_sums, with_zero_point
from tvgen.importing.model import Entries, Tensor, entry


def product(
    a: Tensor,
    b: Tensor,
    y: Tensor,
    bias: Tensor | None = None,
    transposed: tuple[bool, bool] = (False, False),
) -> Entries:
    """Lower NumPy's matmul. A constant is taken to be transposed before the model runs."""
    shapes = []
    for tensor, turned in zip((a, b), transposed, strict=True):
        order = [*range(tensor.rank - 2), tensor.rank - 1, tensor.rank - 2]
        if turned and not tensor.constant:
            yield transpose(tensor, order)
        shapes.append(tuple(tensor.shape[axis] for axis in order) if turned else tensor.shape)
    *left, rows, depth = shapes[0] if a.rank > 1 else (1, *shapes[0])
    *right, _, columns = shapes[1] if b.rank > 1 else (*shapes[1], 1)
    batches = math.prod(np.broadcast_shapes(tuple(left), tuple(right)))
    if math.prod(right) == 1:  # One matrix serves every batch, so they are all rows of one.
        batches, rows = 1, batches * rows
    yield from _batched(a, b, y, bias, (batches, rows, depth, columns))


def _batched(a: Tensor, b: Tensor, y: Tensor, bias: Tensor | None, sizes: Shape) -> Entries:
    n, h, c, w = sizes
    named = {"N": n, "H": h, "C": c, "W": w}
    note, a, b = ", ".join(deviations(a, b)), with_zero_point(a), with_zero_point(b)
    if a.is_float:
        yield entry("matmul", note, T=a.type, OUT=a.type if a.type == "float16" else None, **named)
    elif "uint8" in (a.element, b.element):
        points = {"A_zp": a.stored_zero_point, "B_zp": b.stored_zero_point}
        yield entry("gemmlowp", note, TA=a.element, TB=b.element, **named, **points)
        bias = None
    elif a.type != b.type:  # TOSA mixes widths only in convolutions.
        points = {"input_zp": a.zero_point, "weight_zp": b.zero_point}
        image = {"N": n, "IH": h, "IW": 1, "IC": c, "OC": w}
        yield entry("conv2d", note, T=a.type, WT=b.type, **image, kernel=(1, 1), **points)
        bias = None
    else:
        yield entry("matmul", note, T=a.type, **named, A_zp=a.zero_point, B_zp=b.zero_point)
    if bias:
        yield entry("add", T=a.type if a.is_float else "int32", **aligned((n, h, w), bias.shape))
    if y.is_float and not a.is_float:
        yield entry("cast", T="int32", OUT=y.type, shape=(n, h, w))
        yield entry("mul", T=y.type, **aligned((n, h, w), b.scales.shape))
    yield from rescale_sums(a, b, y, (n, h, w))
