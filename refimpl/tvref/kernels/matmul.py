"""The packed matrix product behind every dot-product operator. Importing this imports Numba.

A block of B is packed into panels that stay in the L2 cache. A few rows of A, which stay in L1,
then meet each panel in turn, and their tile of the result stays in vector registers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, register_jitable

from tvcore.model.types import Array
from tvref.kernels.copying import as_contiguous
from tvref.kernels.jit import kernel, reads, writes
from tvref.kernels.threads import share

# Numba's cache is keyed by the same description of the CPU, so a cached kernel has the same tile.
_TRIPLE, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
_IS_X86: bool = _TRIPLE.startswith("x86")


def _tile_bytes() -> int:
    """Find the widest row of a tile that leaves registers for a row of B and an element of A."""
    if "+avx512f" in _FEATURES:
        return 256  # The tile takes 24 of 32 registers.
    if "+avx" in _FEATURES or not _IS_X86:
        return 64  # AVX: 12 of 16. NEON: 24 of 32.
    return 32  # SSE: 12 of 16.


_TILE_ROWS, _TILE_BYTES = 6, _tile_bytes()
_BLOCK_ROWS, _BLOCK_DEPTH, _BLOCK_COLUMNS = 86 * _TILE_ROWS, 256, 128
_PRODUCTS_PER_THREAD = 1 << 23


def matmul_float64(a: Array, b: Array) -> Array:
    """Compute `a[N, H, C] @ b[N, C, W]` in float64.

    Each output sums its products in ascending order, so every tile and thread count gives the
    same bits. So does a CPU that cannot fuse, if the products are exact, as float32's are.
    """
    return _multiply(_float_blocks, as_contiguous(a, np.float64), as_contiguous(b, np.float64))


def pairs_pay(products: int) -> bool:
    """Say whether `matmul_int32` gains enough on `matmul_float64` to be worth compiling."""
    return _IS_X86 and products >= 1 << 24


def matmul_int32(a: Array, b: Array) -> Array:
    """Compute `a[N, H, C] @ b[N, C, W]` in int32, for values that fit int16.

    Neighbours along C share a 32-bit word, because x86 multiplies and adds such pairs at once.
    """
    batch, depth, width = b.shape
    pairs = -(-depth // 2)
    left = np.zeros((batch, a.shape[1], 2 * pairs), np.int16)
    left[:, :, :depth] = a
    right = np.zeros((batch, pairs, 2 * width), np.int16)
    right[:, :, 0::2], right[:, : depth // 2, 1::2] = b[:, 0::2], b[:, 1::2]
    return _multiply(_pair_blocks, left.view(np.int32), right.view(np.int32))


def _multiply(blocks: Callable[..., None], a: Array, b: Array) -> Array:
    batch, height, depth = a.shape
    width, lanes = b.shape[2], _TILE_BYTES // a.itemsize
    out = np.empty((batch, height, -(-width // lanes) * lanes), a.dtype)

    def work(start: int, stop: int) -> None:
        size = min(depth, _BLOCK_DEPTH) * min(out.shape[2], _BLOCK_COLUMNS)
        blocks(a, b, out, np.empty(size + lanes, a.dtype), start, stop)

    count = batch * -(-height // _BLOCK_ROWS) * -(-width // _BLOCK_COLUMNS)
    share(work, count, out.size * depth // _PRODUCTS_PER_THREAD)
    return np.ascontiguousarray(out[:, :, :width])


@kernel(*[reads("float64", 3)] * 2, writes("float64", 3), writes("float64"), "intp", "intp")
def _float_blocks(a: Array, b: Array, out: Array, panels: Array, start: int, stop: int) -> None:
    _blocks(a, b, out, panels, start, stop)


@kernel(*[reads("int32", 3)] * 2, writes("int32", 3), writes("int32"), "intp", "intp")
def _pair_blocks(a: Array, b: Array, out: Array, panels: Array, start: int, stop: int) -> None:
    _blocks(a, b, out, panels, start, stop)


@register_jitable(inline="always")  # type: ignore[untyped-decorator]
def _blocks(a: Array, b: Array, out: Array, panels: Array, start: int, stop: int) -> None:
    _, height, depth = a.shape
    width, pitch, lanes = b.shape[2], out.shape[2], _TILE_BYTES // a.itemsize
    down, across = -(-height // _BLOCK_ROWS), -(-width // _BLOCK_COLUMNS)
    aligned = -np.intp(panels.ctypes.data) % _TILE_BYTES // a.itemsize
    for block in range(start, stop):
        n = block // (down * across)
        top, left = block // across % down * _BLOCK_ROWS, block % across * _BLOCK_COLUMNS
        bottom, right = min(top + _BLOCK_ROWS, height), min(left + _BLOCK_COLUMNS, width)
        for front in range(0, depth, _BLOCK_DEPTH):
            steps = min(_BLOCK_DEPTH, depth - front)
            for step in range(steps):
                for column in range(left, right, lanes):
                    to = aligned + (column - left) * steps + step * lanes
                    source = (n * depth + front + step) * width + column
                    _pack(panels, to, b, source, right - column)
            for row in range(top, bottom, _TILE_ROWS):
                line = n * height + row
                for column in range(left, right, lanes):
                    _multiply_tile(
                        (a, line * depth + front, depth),
                        (panels, aligned + (column - left) * steps, lanes),
                        (out, line * pitch + column, pitch),
                        bottom - row,
                        steps,
                        front > 0,
                    )


_INDEX, _INT32, _INT16 = ir.IntType(64), ir.IntType(32), ir.IntType(16)


def _tile_row(context: Any, array: Any) -> Any:
    """Return the vector type that holds one row of a tile of this type of array."""
    return ir.VectorType(
        context.get_data_type(array.dtype), _TILE_BYTES * 8 // array.dtype.bitwidth
    )


def _element(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(lanes))(lanes))


def _multiply_add(builder: Any, factor: Any, row: Any, total: Any) -> Any:
    """Emit `total + factor * row`. An integer is a pair of int16, and its product a sum of two."""
    vector, lanes = row.type, row.type.count
    spread = _pick(builder, builder.insert_element(vector(None), factor, _INT32(0)), [0] * lanes)
    if vector.element != _INT32:
        signature, name = ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{lanes}f64"
        fused = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.call(fused, [spread, row, total])
    narrow, wide = ir.VectorType(_INT16, 2 * lanes), ir.VectorType(_INT32, 2 * lanes)
    products = builder.mul(*(builder.sext(builder.bitcast(v, narrow), wide) for v in (spread, row)))
    halves = (_pick(builder, products, list(range(first, 2 * lanes, 2))) for first in (0, 1))
    return builder.add(total, builder.add(*halves))


@intrinsic  # type: ignore[untyped-decorator]
def _pack(_: Any, panels: Any, to: Any, b: Any, source: Any, available: Any) -> Any:
    """Copy one row of a panel from flat offset `source`, with zeros past B's last column."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _tile_row(context, b)
        target = _element(context, builder, panels, *values[0:2])
        origin = _element(context, builder, b, *values[2:4])
        whole_target = builder.bitcast(target, vector.as_pointer())
        whole_origin = builder.bitcast(origin, vector.as_pointer())
        whole = builder.icmp_signed(">=", values[4], _INDEX(vector.count))
        with builder.if_else(whole, likely=True) as (then, otherwise):
            with then:
                builder.store(builder.load(whole_origin, align=4), whole_target)
            with otherwise:
                builder.store(vector(None), whole_target)
                cgutils.raw_memcpy(builder, target, origin, values[4], b.dtype.bitwidth // 8)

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

        vector, last = _tile_row(context, a[0]), builder.sub(values[3], _INDEX(1))
        lines = [
            builder.select(builder.icmp_signed("<", row, last), row, last)
            for row in map(_INDEX, range(_TILE_ROWS))
        ]
        factors = [row_of(0, line) for line in lines]
        targets = [builder.bitcast(row_of(2, line), vector.as_pointer()) for line in lines]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in lines]
        with builder.if_then(values[5]):
            for total, target in zip(sums, targets, strict=True):
                builder.store(builder.load(target, align=4), total)
        with cgutils.for_range(builder, values[4]) as loop:
            panel = builder.load(builder.bitcast(row_of(1, loop.index), vector.as_pointer()))
            for total, start in zip(sums, factors, strict=True):
                factor = builder.load(builder.gep(start, [loop.index]))
                builder.store(_multiply_add(builder, factor, panel, builder.load(total)), total)
        for total, target in zip(sums, targets, strict=True):
            builder.store(builder.load(total), target, align=4)

    return types.void(a, b, out, types.intp, types.intp, types.boolean), generate
