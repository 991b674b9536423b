"""Interleaving the elements of 2, 4, 8 or more rows. Importing this imports Numba."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tvcore.model.types import Array
from tvref.kernels.jit import kernel, reads, writes
from tvref.kernels.runs import LINE, WIDTHS, emit_prefetch, shuffled
from tvref.kernels.threads import share

COUNTS = (2, 4, 8, 16)
_BLOCK_BYTES = 1 << 12


def zip_pairs(target: Array, rows: Array, width: int, threads: int) -> None:
    """Fill `target` with one element of `width` bytes from each address of `rows` in turn.

    The rows' number is one of `COUNTS`. Each pass over a block zips one half with the other.
    """

    def work(start: int, stop: int) -> None:
        stages = np.empty(2 * _BLOCK_BYTES + LINE, np.uint8)
        _blocks(rows, stages, target.ctypes.data, target.nbytes, width, start, stop)

    share(work, -(-target.nbytes // _BLOCK_BYTES), threads)


@kernel(reads("intp"), writes("uint8"), *["intp"] * 5)
def _blocks(
    rows: Array, stages: Array, target: int, size: int, width: int, start: int, stop: int
) -> None:
    before = -(-np.intp(stages.ctypes.data) // LINE) * LINE
    after, reach = before + _BLOCK_BYTES, 2 * _BLOCK_BYTES // rows.size
    for at in range(start * _BLOCK_BYTES, stop * _BLOCK_BYTES, _BLOCK_BYTES):
        offset, run = at // rows.size, min(_BLOCK_BYTES, size - at) // rows.size
        pairs = rows.size // 2
        while pairs:
            for pair in range(pairs):
                first, second, ahead = before + pair * run, before + (pair + pairs) * run, 0
                if 2 * pairs == rows.size:
                    first, second, ahead = rows[pair] + offset, rows[pair + pairs] + offset, reach
                to = after + 2 * pair * run if pairs > 1 else target + at
                _zip(width, to, first, second, run, ahead)
            before, after, pairs, run = after, before, pairs // 2, 2 * run


@intrinsic  # type: ignore[untyped-decorator]
def _zip(_: Any, width: Any, target: Any, first: Any, second: Any, size: Any, ahead: Any) -> Any:
    """Alternate the elements of two runs of `size` bytes, and ask for what lies `ahead` of them."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        index = values[0].type

        def loop(vector: Any, step: int, start: Any, stop: Any) -> None:
            with cgutils.for_range_slice(builder, start, stop, index(step)) as (at, _):
                halves = []
                for source in (builder.add(base, at) for base in values[2:4]):
                    emit_prefetch(builder, builder.add(source, values[5]))
                    pointer = builder.inttoptr(source, vector.as_pointer())
                    halves.append(builder.load(pointer, align=1))
                order = [lane + half for lane in range(vector.count) for half in (0, vector.count)]
                both = shuffled(builder, halves[0], halves[1], order)
                to = builder.add(values[1], builder.add(at, at))
                builder.store(both, builder.inttoptr(to, both.type.as_pointer()), align=1)

        lines = builder.and_(values[4], index(-LINE))
        for size in WIDTHS:
            with builder.if_then(builder.icmp_signed("==", values[0], index(size))):
                loop(ir.VectorType(ir.IntType(8 * size), LINE // size), LINE, index(0), lines)
                loop(ir.VectorType(ir.IntType(8 * size), 1), size, lines, values[4])

    return types.void(*[types.intp] * 6), generate
