"""The packed matrix product behind every dot-product operator. Importing this imports Numba.

A block of B is packed into panels that stay in the L2 cache. A few rows of A are packed into L1,
then meet each panel in turn, and their tile of the result stays in vector registers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tvcore.model.types import Array
from tvref.kernels.copying import as_contiguous
from tvref.kernels.jit import kernel, reads, writes
from tvref.kernels.runs import LINE
from tvref.kernels.threads import share
from tvref.kernels.tiles import (
    IS_X86,
    TILE_BYTES,
    TILE_ROWS,
    multiply_floats,
    multiply_quads,
    pack_bytes,
    pack_floats,
    pack_quads,
)

# A block of B has so many rows of so many bytes. A row is of float64, or of four bytes to a word.
_BLOCK_STEPS, _BLOCK_BYTES = 256, 2048
_ROW_PITCH = 8 * _BLOCK_STEPS + LINE
# The scratch holds a row of sums, the rows of A, and then the panels.
_ROWS_AT, _PANELS_AT = _BLOCK_BYTES, _BLOCK_BYTES + TILE_ROWS * _ROW_PITCH
_TILE_STEPS_PER_THREAD = 1 << 16
_BYTE, _WORD, _SINGLE, _DOUBLE = map(np.dtype, ("uint8", "int32", "float32", "float64"))


def matmul_float64(a: Array, b: Array) -> Array:
    """Compute `a[N, H, C] @ b[N, C, W]` in float64.

    Each output sums its products in ascending order, so every tile and thread count gives the
    same bits. So does a CPU that cannot fuse, if the products are exact, as float32's are.
    """
    a = as_contiguous(a, _SINGLE if a.dtype == _SINGLE else _DOUBLE)
    b = as_contiguous(b, _SINGLE if b.dtype == _SINGLE else _DOUBLE)
    return _multiply(_float_blocks, a, b, _DOUBLE, a.shape[2], a.itemsize, b.itemsize)


def bytes_pay(products: int) -> bool:
    """Say whether `matmul_bytes` gains enough on `matmul_float64` to be worth compiling."""
    return IS_X86 and products >= 1 << 24


def matmul_bytes(a: Array, b: Array, a_zp: int, b_zp: int) -> Array:
    """Compute `(a[N, H, C] - a_zp) @ (b[N, C, W] - b_zp)` in int32, for int8 or uint8.

    The CPU multiplies unsigned bytes by signed ones. Flipping the top bit turns either kind into
    the other, and only moves its zero point.
    """
    a_flip, b_flip = 128 * (a.dtype == np.int8), 128 * (b.dtype == np.uint8)
    a, b, steps = np.ascontiguousarray(a), np.ascontiguousarray(b), -(-a.shape[2] // 4)
    settings = a_flip, b_flip, a_zp + a_flip, b_zp - b_flip
    return _multiply(_byte_blocks, a, b, _WORD, steps, *settings)


def _multiply(
    blocks: Callable[..., None], a: Array, b: Array, dtype: np.dtype[Any],
    steps: int, *settings: int,
) -> Array:  # fmt: skip
    """Share out pieces, each of which is a tile's rows by a block's columns."""
    (batch, height, _), width, size = a.shape, b.shape[2], dtype.itemsize
    pitch = -(-width * size // TILE_BYTES) * TILE_BYTES
    out: Array = np.empty((batch, height, pitch // size), dtype)
    room = LINE + _PANELS_AT + min(steps, _BLOCK_STEPS) * min(pitch, _BLOCK_BYTES)

    def work(start: int, stop: int) -> None:
        scratch = np.empty(room, _BYTE)
        blocks(a.view(_BYTE), b.view(_BYTE), out, scratch, *settings, start, stop)

    down = batch * -(-height // TILE_ROWS)
    worth = down * pitch // TILE_BYTES * steps // _TILE_STEPS_PER_THREAD
    share(work, down * -(-pitch // _BLOCK_BYTES), worth)
    return np.ascontiguousarray(out[:, :, :width])


@kernel(*[reads("uint8", 3)] * 2, writes("float64", 3), writes("uint8"), *["intp"] * 4)
def _float_blocks(
    a: Array, b: Array, out: Array, scratch: Array, a_size: int, b_size: int, start: int, stop: int
) -> None:
    height, depth, width, pitch = a.shape[1], b.shape[1], b.shape[2] // b_size, out.strides[1]
    a_at, b_at, out_at = np.intp(a.ctypes.data), np.intp(b.ctypes.data), np.intp(out.ctypes.data)
    base = -(-np.intp(scratch.ctypes.data) // LINE) * LINE
    rows, panels = base + _ROWS_AT, base + _PANELS_AT
    lanes, columns = TILE_BYTES // 8, _BLOCK_BYTES // 8
    down, across = -(-height // TILE_ROWS), -(-width // columns)
    for block in range(start // down, -(-stop // down)):
        n, left = block // across, block % across * columns
        top = max(start - block * down, 0) * TILE_ROWS
        bottom, right = min((stop - block * down) * TILE_ROWS, height), min(left + columns, width)
        for front in range(0, depth, _BLOCK_STEPS):
            steps = min(_BLOCK_STEPS, depth - front)
            for step in range(steps):
                source = b_at + (n * depth + front + step) * width * b_size
                for column in range(left, right, lanes):
                    to = panels + (column - left) * 8 * steps + step * TILE_BYTES
                    pack_floats(to, source + column * b_size, right - column, b_size)
            for row in range(n * height + top, n * height + bottom, TILE_ROWS):
                count = min(TILE_ROWS, n * height + bottom - row)
                for step in range(0, steps, lanes):
                    for line in range(count):
                        source = a_at + ((row + line) * depth + front + step) * a_size
                        to = rows + line * _ROW_PITCH + step * 8
                        pack_floats(to, source, steps - step, a_size)
                for column in range(left, right, lanes):
                    panel = panels + (column - left) * 8 * steps
                    to = out_at + row * pitch + column * 8
                    multiply_floats(rows, _ROW_PITCH, panel, to, pitch, count, steps, front > 0)


@kernel(*[reads("uint8", 3)] * 2, writes("int32", 3), writes("uint8"), *["intp"] * 6)
def _byte_blocks(
    a: Array, b: Array, out: Array, scratch: Array,
    a_flip: int, b_flip: int, a_zp: int, b_zp: int, start: int, stop: int,
) -> None:  # fmt: skip
    """Sum `a * b`, and take away `a_zp * b` and `b_zp * (a - a_zp)`."""
    height, depth, width, pitch = a.shape[1], b.shape[1], b.shape[2], out.strides[1]
    a_at, b_at, out_at = np.intp(a.ctypes.data), np.intp(b.ctypes.data), np.intp(out.ctypes.data)
    scratch = scratch[-np.intp(scratch.ctypes.data) % LINE :]
    base, excess = np.intp(scratch.ctypes.data), scratch[:_ROWS_AT].view(np.int32)
    rows, panels, lanes, columns = base + _ROWS_AT, base + _PANELS_AT, TILE_BYTES // 4, excess.size
    down, across = -(-height // TILE_ROWS), -(-width // columns)
    for block in range(start // down, -(-stop // down)):
        n, left = block // across, block % across * columns
        top = max(start - block * down, 0) * TILE_ROWS
        bottom, right = min((stop - block * down) * TILE_ROWS, height), min(left + columns, width)
        for front in range(0, depth, 4 * _BLOCK_STEPS):
            terms = min(4 * _BLOCK_STEPS, depth - front)
            steps = -(-terms // 4)
            for step in range(steps):
                source = b_at + (n * depth + front + 4 * step) * width
                for column in range(left, right, lanes):
                    to = panels + (column - left) * 4 * steps + step * TILE_BYTES
                    pack_quads(to, source + column, width, terms - 4 * step, right - column, b_flip)
            for term in range(4 * steps):
                scratch[_ROWS_AT + term] = a_zp
            for at in range(0, (right - left) * 4, TILE_BYTES):
                multiply_quads(rows, 0, panels + at * steps, base + at, 0, 1, steps, False)
            for row in range(top, bottom, TILE_ROWS):
                count, first = min(TILE_ROWS, bottom - row), n * height + row
                for line in range(count):
                    source, to = a_at + (first + line) * depth + front, rows + line * _ROW_PITCH
                    for term in range(0, terms, LINE):
                        pack_bytes(to + term, source + term, terms - term, a_flip)
                for at in range(0, (right - left) * 4, TILE_BYTES):
                    panel, to = panels + at * steps, out_at + first * pitch + left * 4 + at
                    multiply_quads(rows, _ROW_PITCH, panel, to, pitch, count, steps, front > 0)
                for line in range(count):
                    packed, total = scratch[_ROWS_AT + line * _ROW_PITCH :], np.int32(0)
                    for term in range(terms):
                        total = np.int32(total + packed[term])
                    sums, own = out[n, row + line, left:], np.int32(b_zp * (total - terms * a_zp))
                    for column in range(right - left):
                        sums[column] -= excess[column] + own
