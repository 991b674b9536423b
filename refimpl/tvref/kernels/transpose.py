"""The tiled transpose of planes within a tensor. Importing this imports Numba."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tvcore.model.types import Array
from tvref.kernels.jit import kernel, reads, writes
from tvref.kernels.runs import LINE, copy_runs, end_streams, stream_line
from tvref.kernels.threads import share

WIDTHS = (1, 2, 4, 8)
# A block is copied in, transposed and copied out, so that memory sees only long runs, and rows a
# power of two apart do not fight for one set of the cache.
_BLOCK_BYTES, _RUN_BYTES = 1 << 18, 256
_WIDEST_TILE = 16


def transpose(target: Array, source: Array, axis: int, threads: int) -> None:
    """Copy `source`, whose neighbours in memory lie along `axis`, to the C-ordered `target`.

    `axis` and the last axis make a plane.
    """
    rows = np.arange(source.shape[-1]) * source.strides[-1]
    planes = _planes(source, axis), _planes(target, axis)
    _transpose(*planes, rows, target.strides[axis], source.shape[axis], source.itemsize, threads)


def zip_rows(target: Array, rows: Array, columns: int, width: int, threads: int) -> None:
    """Fill `target` with one element of `width` bytes from each address of `rows` in turn."""
    planes = np.zeros(1, np.intp), np.array([target.ctypes.data], np.intp)
    _transpose(*planes, rows, rows.size * width, columns, width, threads)


def _planes(array: Array, axis: int) -> Array:
    """List the address of each plane."""
    addresses = np.array([array.ctypes.data], np.intp)
    for other in range(array.ndim - 1):
        if other != axis:
            addresses = np.add.outer(
                addresses, np.arange(array.shape[other]) * array.strides[other]
            )
    return addresses.ravel()


def _transpose(
    sources: Array, targets: Array, rows: Array, pitch: int, columns: int, width: int, threads: int
) -> None:
    """Transpose planes whose rows start at the offsets `rows`, into rows `pitch` bytes apart."""
    tile = _tile(width)
    height = min(-(-rows.size // tile) * tile, _RUN_BYTES // width)
    breadth = _BLOCK_BYTES // (height * width * _WIDEST_TILE) * _WIDEST_TILE

    def work(start: int, stop: int) -> None:
        stages = np.empty((2, _BLOCK_BYTES + (height + 2) * LINE), np.uint8)
        block = height, breadth, tile
        _strips(sources, targets, rows, stages, pitch, columns, width, *block, start, stop)

    share(work, sources.size * -(-columns // breadth), threads)


def _tile(width: int) -> int:
    return _WIDEST_TILE if width == 1 else 8


@kernel(*[reads("intp")] * 3, writes("uint8", 2), *["intp"] * 8)
def _strips(
    sources: Array, targets: Array, rows: Array, stages: Array, pitch: int, columns: int,
    width: int, height: int, breadth: int, tile: int, start: int, stop: int,
) -> None:  # fmt: skip
    before = np.intp(stages.ctypes.data)
    after = before + stages.shape[1]
    before, after = before + -before % LINE, after + -after % LINE
    strips, padded = -(-columns // breadth), breadth * width + LINE
    for strip in range(start, stop):
        source, target = sources[strip // strips], targets[strip // strips]
        left = strip % strips * breadth
        across = min(breadth, columns - left)
        for top in range(0, rows.size, height):
            down = min(height, rows.size - top)
            for row in range(down):
                origin = source + rows[top + row] + left * width
                copy_runs(before + row * padded, 0, origin, 0, across * width, 1)
            # A tile at the edge spills into the next run, so those that mend it come later.
            run = down * width
            for y in range((down - 1) // tile * tile, -1, -tile):
                for x in range(0, across, tile):
                    origin = before + y * padded + x * width
                    _transpose_tile(width, origin, padded, after + x * run + y * width, run)
            destination = target + left * pitch + top * width
            if run == pitch:
                copy_runs(destination, 0, after, 0, across * run, 1)
            elif (destination | pitch | run) % LINE:
                copy_runs(destination, pitch, after, run, run, across)
            else:
                for x in range(across):
                    for at in range(0, run, LINE):
                        stream_line(destination + x * pitch + at, after + x * run + at)
    end_streams()


@intrinsic  # type: ignore[untyped-decorator]
def _transpose_tile(
    _: Any, width: Any, source: Any, source_pitch: Any, target: Any, target_pitch: Any
) -> Any:
    """Transpose a tile in registers, between two addresses. All sizes are in bytes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for size in WIDTHS:
            with builder.if_then(builder.icmp_signed("==", values[0], values[0].type(size))):
                vector = ir.VectorType(ir.IntType(8 * size), _tile(size))
                rows = [builder.load(at, align=1) for at in _lines(builder, vector, *values[1:3])]
                targets = _lines(builder, vector, *values[3:5])
                for row, at in zip(_shuffle(builder, rows), targets, strict=True):
                    builder.store(row, at, align=1)

    return types.void(*[types.intp] * 5), generate


def _lines(builder: Any, vector: Any, address: Any, pitch: Any) -> list[Any]:
    offsets = (builder.mul(pitch, pitch.type(row)) for row in range(vector.count))
    return [builder.inttoptr(builder.add(address, at), vector.as_pointer()) for at in offsets]


def _shuffle(builder: Any, rows: list[Any]) -> list[Any]:
    """Interleave the two halves of a tile once for each bit of its side, which transposes it."""
    side, half = len(rows), len(rows) // 2
    lanes = [lane + other for lane in range(side) for other in (0, side)]
    masks = [ir.VectorType(ir.IntType(32), side)(part) for part in (lanes[:side], lanes[side:])]
    for _ in range(half.bit_length()):
        pairs = zip(rows[:half], rows[half:], strict=True)
        rows = [builder.shuffle_vector(*pair, mask) for pair in pairs for mask in masks]
    return rows
