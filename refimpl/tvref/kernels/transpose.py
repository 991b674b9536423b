"""The tiled transpose of planes within a tensor. Importing this imports Numba."""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tvcore.types import Array
from tvref.kernels.jit import kernel, reads
from tvref.kernels.threads import share

_TILE = 8
_BLOCK_ROWS, _BLOCK_COLUMNS = 32, 256


def transpose(target: Array, source: Array, axis: int, threads: int) -> None:
    """Copy `source`, whose neighbours in memory lie along `axis`, to the C-ordered `target`.

    `axis` and the last axis make a plane. Each must be at least 8 long.
    """
    rows, columns = source.shape[-1], source.shape[axis]
    planes = _planes(source, axis), _planes(target, axis)
    work = partial(
        _transpose_strips, *planes, source.strides[-1], target.strides[axis], rows, columns,
        source.itemsize,
    )  # fmt: skip
    share(work, planes[0].size * -(-columns // _BLOCK_COLUMNS), threads)


def _planes(array: Array, axis: int) -> Array:
    """The address of each plane."""
    addresses = np.array([array.ctypes.data], np.intp)
    for other in range(array.ndim - 1):
        if other != axis:
            addresses = np.add.outer(
                addresses, np.arange(array.shape[other]) * array.strides[other]
            )
    return addresses.ravel()


@kernel(*[reads("intp")] * 2, *["intp"] * 7)
def _transpose_strips(
    sources: Array, targets: Array, source_pitch: int, target_pitch: int,
    rows: int, columns: int, width: int, start: int, stop: int,
) -> None:  # fmt: skip
    strips = -(-columns // _BLOCK_COLUMNS)
    for strip in range(start, stop):
        source, target = sources[strip // strips], targets[strip // strips]
        left = strip % strips * _BLOCK_COLUMNS
        for top in range(0, rows, _BLOCK_ROWS):
            for column in range(left, min(left + _BLOCK_COLUMNS, columns), _TILE):
                for row in range(top, min(top + _BLOCK_ROWS, rows), _TILE):
                    # A tile at the edge moves inward, and writes some elements a second time.
                    y, x = min(row, rows - _TILE), min(column, columns - _TILE)
                    origin = source + y * source_pitch + x * width
                    destination = target + x * target_pitch + y * width
                    _transpose_tile(width, origin, source_pitch, destination, target_pitch)


@intrinsic  # type: ignore[untyped-decorator]
def _transpose_tile(
    _: Any, width: Any, source: Any, source_pitch: Any, target: Any, target_pitch: Any
) -> Any:
    """Transpose a tile in registers, between two addresses. All sizes are in bytes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for size in (1, 2, 4, 8):
            with builder.if_then(builder.icmp_signed("==", values[0], values[0].type(size))):
                vector = ir.VectorType(ir.IntType(8 * size), _TILE)
                rows = [builder.load(at, align=1) for at in _lines(builder, vector, *values[1:3])]
                targets = _lines(builder, vector, *values[3:5])
                for row, at in zip(_shuffle(builder, rows), targets, strict=True):
                    builder.store(row, at, align=1)

    return types.void(*[types.intp] * 5), generate


def _lines(builder: Any, vector: Any, address: Any, pitch: Any) -> list[Any]:
    starts = (builder.add(address, builder.mul(pitch, pitch.type(row))) for row in range(_TILE))
    return [builder.inttoptr(start, vector.as_pointer()) for start in starts]


def _shuffle(builder: Any, rows: list[Any]) -> list[Any]:
    """Interleave the two halves of a tile three times, which transposes it."""
    half = _TILE // 2
    lanes = [lane + side for lane in range(_TILE) for side in (0, _TILE)]
    masks = [ir.VectorType(ir.IntType(32), _TILE)(part) for part in (lanes[:_TILE], lanes[_TILE:])]
    for _ in range(half.bit_length()):
        pairs = zip(rows[:half], rows[half:], strict=True)
        rows = [builder.shuffle_vector(*pair, mask) for pair in pairs for mask in masks]
    return rows
