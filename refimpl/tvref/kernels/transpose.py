"""The tiled transpose of planes within a tensor. Importing this imports Numba."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tvcore.model.types import Array
from tvref.kernels.jit import kernel, reads, writes
from tvref.kernels.runs import LINE, WIDTHS, copy_line, copy_runs, end_streams, shuffled
from tvref.kernels.threads import share

# A block is copied in and then transposed, so that memory sees only runs of so many bytes, and
# rows a power of two apart do not fight for one set of the cache.
_SOURCE_RUN, _TARGET_RUN = 2048, 512
# These keep a block within the L2 cache, and one of few rows worth its fixed cost.
_MOST_ROWS, _LEAST_BLOCK = 256, 1 << 17
# The bytes that small tiles fill before those are copied out, and the rows asked for early.
_PART_BYTES, _ROWS_AHEAD = 1 << 14, 4
# Shuffles are cheapest within so many bytes of a register.
_LANE = 16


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
    height = min(-(-rows.size // tile) * tile, _TARGET_RUN // width, _MOST_ROWS)
    breadth = max(_SOURCE_RUN, _LEAST_BLOCK // height // LINE * LINE) // width

    def work(start: int, stop: int) -> None:
        stages = np.empty(_PART_BYTES + 2 * LINE + height * (breadth * width + LINE), np.uint8)
        block = height, breadth, tile
        _strips(sources, targets, rows, stages, pitch, columns, width, *block, start, stop)

    share(work, sources.size * -(-columns // breadth), threads)


def _tile(width: int) -> int:
    return 16 if width == 1 else 8


@kernel(*[reads("intp")] * 3, writes("uint8"), *["intp"] * 8)
def _strips(
    sources: Array, targets: Array, rows: Array, stages: Array, pitch: int, columns: int,
    width: int, height: int, breadth: int, tile: int, start: int, stop: int,
) -> None:  # fmt: skip
    after = -(-np.intp(stages.ctypes.data) // LINE) * LINE
    before, part = after + _PART_BYTES + LINE, _PART_BYTES // (height * width * tile) * tile
    strips, padded = -(-columns // breadth), breadth * width + LINE
    for strip in range(start, stop):
        source, target = sources[strip // strips], targets[strip // strips]
        left = strip % strips * breadth
        across = min(breadth, columns - left)
        lines = across * width // LINE * LINE
        for top in range(0, rows.size, height):
            down = min(height, rows.size - top)
            for row in range(down):
                to, origin = before + row * padded, source + rows[top + row] + left * width
                ahead = source + rows[min(top + row + _ROWS_AHEAD, rows.size - 1)] + left * width
                for at in range(0, lines, LINE):
                    copy_line(to + at, origin + at, ahead + at)
                if lines < across * width:
                    copy_runs(to + lines, 0, origin + lines, 0, across * width - lines, 1)
            run, corner, done = down * width, target + left * pitch + top * width, 0
            if (corner | pitch | run) % LINE == 0:
                done = across * width // _LANE * _LANE // width
                for x in range(0, done, _LANE // width):
                    for y in range(0, down, LINE // width):
                        origin, to = before + y * padded + x * width, corner + x * pitch + y * width
                        _stream_tile(width, origin, padded, to, pitch)
            for first in range(done, across, part):
                count = min(part, across - first)
                # A tile at the edge spills into the next run, so those that mend it come later.
                for y in range((down - 1) // tile * tile, -1, -tile):
                    for x in range(0, count, tile):
                        origin = before + y * padded + (first + x) * width
                        _transpose_tile(width, origin, padded, after + x * run + y * width, run)
                if run == pitch:
                    copy_runs(corner + first * pitch, 0, after, 0, count * run, 1)
                else:
                    copy_runs(corner + first * pitch, pitch, after, run, run, count)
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
                origins = _lines(builder, vector, vector.count, values[1], values[2])
                rows = _shuffle(builder, [builder.load(at, align=1) for at in origins])
                targets = _lines(builder, vector, vector.count, values[3], values[4])
                for row, at in zip(rows, targets, strict=True):
                    builder.store(row, at, align=1)

    return types.void(*[types.intp] * 5), generate


@intrinsic  # type: ignore[untyped-decorator]
def _stream_tile(
    _: Any, width: Any, source: Any, source_pitch: Any, target: Any, target_pitch: Any
) -> Any:
    """As `_transpose_tile`, from rows of a lane to aligned lines, which bypass the cache.

    Each vector holds a row of four square tiles. `end_streams` must follow.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for size in WIDTHS:
            with builder.if_then(builder.icmp_signed("==", values[0], values[0].type(size))):
                side = _LANE // size
                lane = ir.VectorType(ir.IntType(8 * size), side)
                origins = _lines(builder, lane, LINE // size, values[1], values[2])
                lanes = [builder.load(at, align=1) for at in origins]
                rows = _shuffle(builder, [_joined(builder, lanes[at::side]) for at in range(side)])
                targets = _lines(builder, rows[0].type, side, values[3], values[4])
                streamed = builder.module.add_metadata([ir.IntType(32)(1)])
                for row, at in zip(rows, targets, strict=True):
                    builder.store(row, at, align=LINE).set_metadata("nontemporal", streamed)

    return types.void(*[types.intp] * 5), generate


def _lines(builder: Any, vector: Any, count: int, address: Any, pitch: Any) -> list[Any]:
    offsets = (builder.mul(pitch, pitch.type(row)) for row in range(count))
    return [builder.inttoptr(builder.add(address, at), vector.as_pointer()) for at in offsets]


def _joined(builder: Any, vectors: list[Any]) -> Any:
    if (half := len(vectors) // 2) == 0:
        return vectors[0]
    first, second = _joined(builder, vectors[:half]), _joined(builder, vectors[half:])
    return shuffled(builder, first, second, range(2 * first.type.count))


def _shuffle(builder: Any, rows: list[Any]) -> list[Any]:
    """Interleave the two halves of square tiles once for each bit of a side, to transpose them."""
    side, half, count = len(rows), len(rows) // 2, rows[0].type.count
    lanes = [tile + lane for tile in range(0, count, side) for lane in range(half)]
    masks = [[at + lane + other for lane in lanes for other in (0, count)] for at in (0, half)]
    for _ in range(half.bit_length()):
        pairs = zip(rows[:half], rows[half:], strict=True)
        rows = [shuffled(builder, first, second, mask) for first, second in pairs for mask in masks]
    return rows
