"""The copy behind `concat` and `stack`. Importing this imports Numba."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tvcore.model.types import Array
from tvref.kernels.jit import kernel, reads
from tvref.kernels.runs import LINE, WIDTHS, copy_line, copy_runs
from tvref.kernels.threads import share
from tvref.kernels.transpose import zip_rows
from tvref.kernels.zips import COUNTS, zip_pairs

_BLOCK_BYTES = 1 << 14
_STREAMS, _LONG_RUN = 4, 1 << 16


def interleave(target: Array, sources: Sequence[Array], rows: int, threads: int) -> None:
    """Fill each of the `rows` rows of `target` with that row of every source. All are C-ordered."""
    addresses = np.array([source.ctypes.data for source in sources], np.intp)
    [run, *others] = {source.nbytes // rows for source in sources}
    if run in WIDTHS and not others:
        if len(sources) in COUNTS:
            zip_pairs(target, addresses, run, threads)
        else:
            zip_rows(target, addresses, rows, run, threads)
        return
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
        count, done = min(block, rows - top), 0
        if run >= _LONG_RUN:  # Then the block is one row.
            # A core fetches faster from several places at once than from one.
            span = run // (_STREAMS * LINE) * LINE
            for at in range(0, span, LINE):
                copy_runs(destination + at, span, origin + at, span, LINE, _STREAMS)
            done = span * _STREAMS
        elif run >= LINE:
            done = run // LINE * LINE
            for row in range(count):
                to, line = destination + row * pitch, origin + row * run
                for at in range(0, done, LINE):
                    copy_line(to + at, line + at, line + at + block * run)
        if done < run:
            copy_runs(destination + done, pitch, origin + done, run, run - done, count)
