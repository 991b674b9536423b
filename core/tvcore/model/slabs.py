"""Cuts a large tensor into slabs, so that work on it stays in the cache and takes little memory."""

import itertools
import math
import mmap
from collections.abc import Iterator
from types import EllipsisType

import numpy as np

from tvcore.model.types import Array, Shape

Slab = tuple[slice, ...] | EllipsisType

# A few float64 arrays of this many elements fit a core's own cache.
SLAB = 1 << 15
# Past this many elements, a tensor is also made a slab at a time.
HUGE = 1 << 22
_KEPT_BYTES = 1 << 24
_SLABS_HELD = 128


def slabs(shape: Shape, most: int = SLAB) -> Iterator[Slab]:
    """Yield runs of at most `most` neighbouring elements, in order. A small tensor is `...`."""
    if math.prod(shape) <= most:
        yield ...
        return
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. It would otherwise
    # hand each slab's temporaries back to the system, and that takes longer than the work.
    np.empty(_KEPT_BYTES, np.uint8)
    axis = next(at for at in range(len(shape)) if math.prod(shape[at + 1 :]) <= most)
    step = most // math.prod(shape[axis + 1 :])
    whole = tuple(slice(0, length) for length in shape[axis + 1 :])
    for outer in itertools.product(*map(range, shape[:axis])):
        for start in range(0, shape[axis], step):
            run = slice(start, min(start + step, shape[axis]))
            yield (*(slice(at, at + 1) for at in outer), run, *whole)


def read_in_slabs(array: Array, most: int = SLAB) -> Iterator[Slab]:
    """Yield an array's slabs. If it lies in a mapped file, the pages read so far are let go."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    for number, slab in enumerate(slabs(array.shape, most), 1):
        if isinstance(owner, mmap.mmap) and not number % _SLABS_HELD:
            owner.madvise(mmap.MADV_DONTNEED)
        yield slab


def shape_of(slab: Slab, shape: Shape) -> Shape:
    """Return the shape of the part that `cut` takes from an array of this shape."""
    return tuple(cut(np.broadcast_to(0, shape), slab).shape)


def cut(array: Array, slab: Slab) -> Array:
    """Return the part that meets `slab`, of an array that broadcasts to the whole tensor."""
    if slab is ... or not array.ndim:
        return array
    pairs = zip(slab[-array.ndim :], array.shape, strict=True)
    return array[tuple(part if length > 1 else slice(None) for part, length in pairs)]
