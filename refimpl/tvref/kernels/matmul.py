"""The packed matrix product behind every dot-product operator. Importing this imports Numba.

A block of B is packed into panels that stay in the L2 cache. A few rows of A, which stay in L1,
then meet each panel in turn, and their tile of the result stays in vector registers.
"""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from tvcore.types import Array
from tvref.kernels.jit import kernel, reads, writes
from tvref.kernels.threads import share


def _tile_shape() -> tuple[int, int]:
    """The largest tile that leaves registers for a row of B and an element of A."""
    # Numba's cache is keyed by the same description, so a cached kernel has the same tile.
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    if "+avx512f" in features:
        return 6, 32  # 24 of 32 registers of 8 lanes
    if "+avx" in features or not triple.startswith("x86"):
        return 6, 8  # AVX: 12 of 16 registers of 4 lanes. NEON: 24 of 32 of 2.
    return 6, 4


_ROWS, _COLUMNS = _tile_shape()
_BLOCK_ROWS, _BLOCK_DEPTH, _BLOCK_COLUMNS = 86 * _ROWS, 256, 128
_PRODUCTS_PER_THREAD = 1 << 23


def matmul(a: Array, b: Array) -> Array:
    """float64 `a[N, H, C] @ b[N, C, W]`.

    Each output sums its products in ascending order, so every tile and thread count gives the
    same bits. So does a CPU that cannot fuse, if the products are exact, as float32's are.
    """
    a, b = np.ascontiguousarray(a, np.float64), np.ascontiguousarray(b, np.float64)
    batch, height, depth = a.shape
    width = b.shape[2]
    out = np.empty((batch, height, -(-width // _COLUMNS) * _COLUMNS))
    blocks = batch * -(-height // _BLOCK_ROWS) * -(-width // _BLOCK_COLUMNS)
    share(partial(_run, a, b, out), blocks, out.size * depth // _PRODUCTS_PER_THREAD)
    return np.ascontiguousarray(out[:, :, :width])


def _run(a: Array, b: Array, out: Array, start: int, stop: int) -> None:
    panels = np.empty(min(a.shape[2], _BLOCK_DEPTH) * min(out.shape[2], _BLOCK_COLUMNS) + 8)
    _multiply_blocks(a, b, out, panels, start, stop)


@kernel(*[reads("float64", 3)] * 2, writes("float64", 3), writes("float64"), "intp", "intp")
def _multiply_blocks(a: Array, b: Array, out: Array, panels: Array, start: int, stop: int) -> None:
    _, height, depth = a.shape
    width, pitch = b.shape[2], out.shape[2]
    down, across = -(-height // _BLOCK_ROWS), -(-width // _BLOCK_COLUMNS)
    aligned = -np.intp(panels.ctypes.data) % 64 // 8
    for block in range(start, stop):
        n = block // (down * across)
        top, left = block // across % down * _BLOCK_ROWS, block % across * _BLOCK_COLUMNS
        bottom, right = min(top + _BLOCK_ROWS, height), min(left + _BLOCK_COLUMNS, width)
        for front in range(0, depth, _BLOCK_DEPTH):
            steps = min(_BLOCK_DEPTH, depth - front)
            for step in range(steps):
                for column in range(left, right, _COLUMNS):
                    to = aligned + (column - left) * steps + step * _COLUMNS
                    source = (n * depth + front + step) * width + column
                    _pack(panels, to, b, source, right - column)
            for row in range(top, bottom, _ROWS):
                line = n * height + row
                for column in range(left, right, _COLUMNS):
                    _multiply_tile(
                        (a, line * depth + front, depth),
                        (panels, aligned + (column - left) * steps, _COLUMNS),
                        (out, line * pitch + column, pitch),
                        bottom - row,
                        steps,
                        front > 0,
                    )


_INDEX, _LANE = ir.IntType(64), ir.IntType(32)
_VECTOR = ir.VectorType(ir.DoubleType(), _COLUMNS)


def _splat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, _COLUMNS), ir.Undefined)
    first = builder.insert_element(empty, value, _LANE(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_LANE, _COLUMNS)(None))


def _as_vector(builder: Any, pointer: Any) -> Any:
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _element(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


@intrinsic  # type: ignore[untyped-decorator]
def _pack(_: Any, panels: Any, to: Any, b: Any, source: Any, available: Any) -> Any:
    """Copy one row of a panel from flat offset `source`, with zeros past B's last column."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target = _element(context, builder, panels, *values[0:2])
        origin = _element(context, builder, b, *values[2:4])
        whole = builder.icmp_signed(">=", values[4], _INDEX(_COLUMNS))
        with builder.if_else(whole, likely=True) as (then, otherwise):
            with then:
                row = builder.load(_as_vector(builder, origin), align=8)
                builder.store(row, _as_vector(builder, target), align=8)
            with otherwise:
                builder.store(_VECTOR(None), _as_vector(builder, target), align=8)
                cgutils.memcpy(builder, target, origin, values[4])

    return types.void(panels, types.intp, b, types.intp, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def _multiply_tile(_: Any, a: Any, b: Any, out: Any, rows: Any, steps: Any, resume: Any) -> Any:
    """Add `steps` products to a tile, or to zeros unless `resume`.

    Each matrix is (array, flat offset, row pitch). Rows past `rows` repeat the last one and
    store the same values in the same place, so the bottom edge needs no code of its own.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def row_of(argument: int, row: Any) -> Any:
            array, offset, pitch = cgutils.unpack_tuple(builder, values[argument])
            offset = builder.add(offset, builder.mul(row, pitch))
            return _element(context, builder, signature.args[argument][0], array, offset)

        last = builder.sub(values[3], _INDEX(1))
        lines = [
            builder.select(builder.icmp_signed("<", _INDEX(row), last), _INDEX(row), last)
            for row in range(_ROWS)
        ]
        factors = [row_of(0, line) for line in lines]
        targets = [_as_vector(builder, row_of(2, line)) for line in lines]
        sums = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in lines]
        with builder.if_then(values[5]):
            for total, target in zip(sums, targets, strict=True):
                builder.store(builder.load(target, align=8), total)
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_VECTOR, [_VECTOR] * 3), f"llvm.fmuladd.v{_COLUMNS}f64"
        )
        with cgutils.for_range(builder, values[4]) as loop:
            panel = builder.load(_as_vector(builder, row_of(1, loop.index)), align=8)
            for total, factor in zip(sums, factors, strict=True):
                spread = _splat(builder, builder.load(builder.gep(factor, [loop.index])))
                builder.store(builder.call(fused, [spread, panel, builder.load(total)]), total)
        for total, target in zip(sums, targets, strict=True):
            builder.store(builder.load(total), target, align=8)

    return types.void(a, b, out, types.intp, types.intp, types.boolean), generate
