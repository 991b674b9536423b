"""The copy behind `concat` and `stack`. Importing this imports Numba."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tvcore.types import Array
from tvref.kernels.jit import kernel, reads
from tvref.kernels.threads import share

_BLOCK_BYTES = 1 << 14
_LINE, _STREAMS, _LONG_RUN = 64, 4, 1 << 16


def interleave(target: Array, sources: Sequence[Array], rows: int, threads: int) -> None:
    """Fill each of the `rows` rows of `target` with that row of every source. All are C-ordered."""
    addresses = np.array([source.ctypes.data for source in sources], np.intp)
    edges = np.cumsum([0, *(source.nbytes // rows for source in sources)], dtype=np.intp)
    # Every source visits a block of rows in turn, while the block is still in the cache.
    block = max(1, _BLOCK_BYTES * rows // target.nbytes)
    work = partial(_copy_blocks, addresses, edges, target.ctypes.data, rows, block)
    share(work, -(-rows // block) * len(sources), threads)


@kernel(*[reads("intp")] * 2, *["intp"] * 5)
def _copy_blocks(
    sources: Array, edges: Array, target: int, rows: int, block: int, start: int, stop: int
) -> None:
    pitch = edges[sources.size]
    for piece in range(start, stop):
        part, top = piece % sources.size, piece // sources.size * block
        run = edges[part + 1] - edges[part]
        origin, destination = sources[part] + top * run, target + top * pitch + edges[part]
        done = 0
        if run >= _LONG_RUN:  # Then the block is one row.
            # A core fetches faster from several places at once than from one.
            span = run // (_STREAMS * _LINE) * _LINE
            for at in range(0, span, _LINE):
                _copy_runs(destination + at, span, origin + at, span, _LINE, _STREAMS)
            done = span * _STREAMS
        _copy_runs(
            destination + done, pitch, origin + done, run, run - done, min(block, rows - top)
        )


@intrinsic  # type: ignore[untyped-decorator]
def _copy_runs(
    _: Any, target: Any, target_pitch: Any, source: Any, source_pitch: Any, size: Any, count: Any
) -> Any:
    """Copy `count` runs of `size` bytes between two addresses."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(base: Any, pitch: Any, index: Any) -> Any:
            at = builder.add(base, builder.mul(pitch, index))
            return builder.inttoptr(at, ir.IntType(8).as_pointer())

        def loop(block: Any, length: Any) -> None:
            builder.position_at_end(block)
            with cgutils.for_range(builder, values[5]) as run:
                ends = (address(values[at], values[at + 1], run.index) for at in (0, 2))
                cgutils.raw_memcpy(builder, *ends, length, 1)
            builder.branch(end)

        general, end = builder.append_basic_block(), builder.append_basic_block()
        switch = builder.switch(values[4], general)
        # A copy of a fixed size is a move or two, where any other is a call.
        for fixed in map(values[4].type, (1, 2, 4, 8, 16, _LINE)):
            block = builder.append_basic_block()
            switch.add_case(fixed, block)
            loop(block, fixed)
        loop(general, values[4])
        builder.position_at_end(end)

    return types.void(*[types.intp] * 6), generate
