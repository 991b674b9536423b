"""Mistakes in the steps of a formula. Each kind of step has its own, whatever the operator."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import permutations

import numpy as np

from tvcheck.diagnosis.instead.computation import Edit, Reduction, Step
from tvcheck.diagnosis.instead.hypothesis import Hypothesis, edited
from tvcheck.diagnosis.instead.mistakes import changes
from tvcheck.diagnosis.instead.mistakes.axes import named_axes
from tvcheck.diagnosis.instead.mistakes.changes import NARROW_FLOATS, TILES, ByIndex
from tvcheck.diagnosis.instead.mistakes.tensors import of_indices, of_value
from tvcheck.harness.observation import Observation
from tvcore.model.types import TYPES, Array

_Factors = tuple[Array, Array]
_MOST_PRODUCTS = 1 << 20
_LOWEST = TYPES["float32"].lowest
# What stands for minus infinity in a kernel that avoids it.
_LOW_SCORES = (0.0, -1e4, TYPES["float16"].lowest, -1e9, -1e30, _LOWEST)


def mistakes(seen: Observation, steps: Mapping[str, Step]) -> Iterator[Hypothesis]:
    for name, step in steps.items():
        match step.kind:
            case "value":
                yield from _of_value(seen, name, step)
            case "reduction" | "product":
                yield from _of_terms(name, step)
            case "scan":
                yield from _of_scan(name, step.value[0].shape[-1])
            case "keys":
                for region in changes.regions(step.value.shape[-1]):
                    words, edit = f"with keys left out: {region.words}", partial(hidden, region)
                    yield edited(words, region.cost + 0.3, {name: edit}, is_by_place=True)
            case "chain":
                yield from _of_chain(name, step.value)
            case "owners":
                yield from _of_owners([name])
    yield from _of_several(steps)


def _of_several(steps: Mapping[str, Step]) -> Iterator[Hypothesis]:
    """One wrong loop or index may feed several steps."""
    peaks = [name for name, step in steps.items() if step.kind == "peak"]
    for names in dict.fromkeys([*zip(peaks), tuple(peaks)] if peaks else ()):
        yield from _of_peaks(names, steps[names[0]].value[0].shape[-1])
    if len(owners := [name for name, step in steps.items() if step.kind == "owners"]) > 1:
        yield from _of_owners(owners)
    if len(lowest := [name for name, step in steps.items() if _is_infinity(step)]) > 1:
        for words, cost, change in _of_infinity():
            edits = dict.fromkeys(lowest, of_value(change))
            yield edited(f"with the score of any hidden key {words}", cost + 1, edits)
    if len(counts := [name for name in steps if name.startswith("the count")]) > 1:
        for words, cost, change in _of_count():
            yield edited(f"with each count {words}", cost, dict.fromkeys(counts, of_value(change)))
    rows = {name: step for name, step in steps.items() if step.kind == "reduction"}
    if len(rows) > 1:
        length = next(iter(rows.values())).value.terms.shape[-1]
        for region in changes.regions(length):
            edits = dict.fromkeys(rows, partial(dropped, region))
            words = f"with terms left out of every reduction over the row: {region.words}"
            yield edited(words, region.cost + 0.6, edits, is_by_place=True)
        for tile in (tile for tile in TILES if tile < length):
            edits = dict.fromkeys(rows, partial(_by_blocks, tile))
            yield edited(f"with each block of {tile} in a row reduced on its own", 3, edits)


def _is_infinity(step: Step) -> bool:
    return step.kind == "value" and not step.value.ndim and bool(np.isinf(step.value))


def _of_infinity() -> Iterator[changes.Change]:
    for score in _LOW_SCORES:
        yield changes.Change(f"taken as {score:g}", 2, partial(np.maximum, np.float32(score)))


def _of_count() -> Iterator[changes.Change]:
    yield changes.Change("too small by 1", 2, lambda n: n - 1)
    yield changes.Change("too large by 1", 2, lambda n: n + 1)
    yield changes.Change("taken as 1", 2, np.ones_like)
    for tile in TILES:
        up, down = partial(_to_multiple, tile, tile - 1), partial(_to_multiple, tile, 0)
        yield changes.Change(f"rounded up to a multiple of {tile}", 2.3, up)
        yield changes.Change(f"rounded down to a multiple of {tile}", 2.6, down)


def _to_multiple(tile: int, nudge: int, count: Array) -> Array:
    return (count + nudge) // tile * tile


def _of_value(seen: Observation, name: str, step: Step) -> Iterator[Hypothesis]:
    values = step.value
    is_count = name.startswith("the count")
    found = list(_of_count() if is_count else changes.of_values(values, step.bits))
    if _is_infinity(step):
        found = list(_of_infinity())
    elif values.dtype.kind == "f" and not TYPES[seen.node.outputs[0].type].is_float:
        found += changes.ROUNDINGS
    elif values.dtype.kind == "f" and name.startswith("the sum"):
        found += [
            changes.Change(f"too large by 1e-{n}", 4, partial(np.add, np.float32(10.0**-n)))
            for n in range(2, 7)
        ]
    for words, cost, change in found:
        yield edited(f"with {name} {words}", cost + 0.75, {name: of_value(change)})
    for words, cost, edit in of_indices(name, values.shape, named_axes(step.axes), seen):
        yield edited(f"with {words}", cost + 0.25, {name: edit}, is_by_place=True)
    if name.startswith(("the mean", "the variance", "the maximum", "the sum of")):
        for words, shift in (("the first row", 0), ("the previous row", 1)):
            edit = partial(_from_other_row, shift)
            yield edited(f"with {name} taken from {words}", 3, {name: edit}, is_by_place=True)


def _from_other_row(shift: int, x: Array, _: Observation) -> Array:
    return x.take((np.arange(x.size) - 1) * shift, mode="clip").reshape(x.shape)


def _of_terms(name: str, step: Step) -> Iterator[Hypothesis]:
    total = name.removeprefix("the terms of ")
    terms = step.value.terms if step.kind == "reduction" else step.value[0]
    is_sum = step.kind == "product" or step.value.join is np.add
    for region in changes.regions(terms.shape[-1]):
        words = f"with terms left out of {total}: {region.words}"
        yield edited(words, region.cost + 0.5, {name: partial(dropped, region)}, True)
        if is_sum and region.cost < 3:
            words = f"with terms counted twice in {total}: {region.words}"
            yield edited(words, region.cost + 1.5, {name: partial(_weighted, region, 2)}, True)
    if not is_sum:
        yield edited(f"with {total} starting from 0", 1.5, {name: _from_zero})
        return
    for tile in TILES[:7]:
        words = f"with a last tile of {tile} in {total} that overlaps the one before it"
        yield edited(words, 3.5, {name: partial(_overlapping, tile)}, is_by_place=True)
    for type_name in NARROW_FLOATS if terms.dtype.kind == "f" else ("float32",):
        yield edited(f"with {total} accumulated in {type_name}", 2, {name: partial(_in, type_name)})
    if step.kind == "product" and terms.dtype.kind == "f":
        for type_name in NARROW_FLOATS:
            words = f"with each product in {total} rounded to {type_name}"
            yield edited(words, 3, {name: partial(_products_in, type_name)})


def length_of(step: Reduction | _Factors | Array) -> int:
    """Return how many terms a step joins."""
    terms = step.terms if isinstance(step, Reduction) else step[0]
    return int(terms.shape[-1])


def dropped(region: ByIndex, step: Reduction | _Factors, seen: Observation) -> object:
    return _weighted(region, 0, step, seen)


def _weighted(region: ByIndex, times: int, step: Reduction | _Factors, _: Observation) -> object:
    """Count the terms in a region so many `times`."""
    length = length_of(step)
    return _picked(np.arange(length).repeat(np.where(region.of(length), times, 1)), step)


def hidden(region: ByIndex, scores: Array, _: Observation) -> Array:
    return np.where(region.of(scores.shape[-1]), -np.inf, scores)


def _overlapping(tile: int, step: Reduction | _Factors, _: Observation) -> object:
    length = length_of(step)
    again = np.arange(length - tile, length - length % tile) if length % tile else np.arange(0)
    return _picked(np.concatenate([np.arange(length), again[again >= 0]]), step)


def _picked(at: Array, step: Reduction | _Factors) -> object:
    if not isinstance(step, Reduction):
        return step[0][..., at], step[1][..., at, :]
    if not at.size and step.join is np.maximum:
        return np.full((*step.terms.shape[:-1], 1), -np.inf, np.float32)
    return Reduction(step.join, step.terms[..., at])


def _from_zero(step: Reduction, _: Observation) -> Array:
    return np.asarray(step.join(step.result(), 0))


def _products(step: _Factors) -> Array:
    left, right = step
    if left.size * right.shape[-1] > _MOST_PRODUCTS:
        raise MemoryError
    return np.asarray(left[..., None, :] * right.swapaxes(-1, -2)[..., None, :, :])


def _in(type_name: str, step: Reduction | _Factors, _: Observation) -> Array:
    terms = step.terms if isinstance(step, Reduction) else _products(step)
    dtype = TYPES[type_name].dtype
    sums = np.add.accumulate(terms.astype(dtype), -1, dtype)[..., -1].astype(terms.dtype)
    return sums[..., None] if isinstance(step, Reduction) else sums


def _products_in(type_name: str, step: _Factors, _: Observation) -> Array:
    return np.asarray(changes.narrowed(type_name, _products(step)).sum(-1))


def _blocks(tile: int, join: Callable[[Array], Array], terms: Array) -> Array:
    """Apply `join` to the first term of each block, and give each term its block's result."""
    return join(np.arange(0, terms.shape[-1], tile)).repeat(tile, -1)[..., : terms.shape[-1]]


def _by_blocks(tile: int, step: Reduction, _: Observation) -> Array:
    return _blocks(tile, lambda starts: step.join.reduceat(step.terms, starts, -1), step.terms)


def _of_peaks(names: tuple[str, ...], length: int) -> Iterator[Hypothesis]:
    what = " and ".join(name.removeprefix("the maximum under ") for name in names)
    for tile in (tile for tile in (1, *TILES) if tile < length):
        later = f"a later block of {tile}" if tile > 1 else "a later element"
        edits = dict.fromkeys(names, partial(_local_peak, tile, True))
        yield edited(f"without rescaling {what} when {later} raises the maximum", 2.5, edits)
        edits = dict.fromkeys(names, partial(_local_peak, tile, False))
        yield edited(f"with each block of {tile} in {what} relative to its own maximum", 3, edits)


def _local_peak(tile: int, is_running: bool, step: tuple[Array], _: Observation) -> Array:
    def peaks(starts: Array) -> Array:
        own = np.maximum(np.maximum.reduceat(step[0], starts, -1), np.float32(_LOWEST))
        return np.asarray(np.maximum.accumulate(own, -1) if is_running else own)

    return _blocks(tile, peaks, step[0])


def _of_scan(name: str, length: int) -> Iterator[Hypothesis]:
    for type_name in NARROW_FLOATS:
        yield edited(f"with {name} kept in {type_name}", 2, {name: partial(_scan_in, type_name)})
    for tile in (tile for tile in TILES if tile < length):
        words = f"with {name} starting afresh in each block of {tile}"
        yield edited(words, 2, {name: partial(_short_scan, tile, 0)})
        words = f"with {name} carried over from only the one block of {tile} before"
        yield edited(words, 3, {name: partial(_short_scan, tile, 1)})


def _scan_in(type_name: str, step: tuple[Array], _: Observation) -> Array:
    dtype = TYPES[type_name].dtype
    return np.add.accumulate(step[0].astype(dtype), -1, dtype).astype(step[0].dtype)


def _short_scan(tile: int, blocks: int, step: tuple[Array], _: Observation) -> Array:
    sums = step[0].cumsum(-1, np.float64)
    lost = (np.arange(sums.shape[-1]) // tile - blocks) * tile - 1
    return np.asarray(sums - np.where(lost >= 0, sums.take(lost, -1, mode="clip"), 0))


def _of_chain(name: str, stages: list[str]) -> Iterator[Hypothesis]:
    for stage in stages:
        yield edited(f"without {stage}", 0.9, {name: partial(_repeated, stage, 0)})
        yield edited(f"{stage} twice", 2.5, {name: partial(_repeated, stage, 2)})
    for stage, other in permutations(stages, 2):
        distance = stages.index(other) - stages.index(stage)
        if distance != -1:  # That is the same as moving the other.
            words = f"{stage} {'after' if distance > 0 else 'before'} {other}"
            yield edited(words, 1.5 + abs(distance) / 10, {name: partial(_moved, stage, other)})


def _repeated(stage: str, times: int, stages: list[str], _: Observation) -> list[str]:
    return [each for each in stages for _ in range(times if each == stage else 1)]


def _moved(stage: str, other: str, stages: list[str], _: Observation) -> list[str]:
    order = [each for each in stages if each != stage]
    order.insert(stages.index(other), stage)
    return order


_OWNERS: dict[str, Callable[[Array, int, int], Array]] = {
    "i modulo their number": lambda i, run, count: i % count,
    "i itself": lambda i, run, count: i,
    "that of i + 1": lambda i, run, count: (i + 1) // run,
    "that of i - 1": lambda i, run, count: (i - 1) // run,
    "that of i / 2": lambda i, run, count: i // 2 // run,
    "that of 2 * i": lambda i, run, count: 2 * i // run,
    "i over their number": lambda i, run, count: i // count,
    "i over the length's even share": lambda i, run, count: i // (len(i) // count),
}


def _of_owners(names: list[str]) -> Iterator[Hypothesis]:
    for words, way in _OWNERS.items():
        edit: Edit = partial(_owned, way)
        yield edited(
            f"with {' and '.join(names)} taken as {words}", 2.5, dict.fromkeys(names, edit)
        )


def _owned(way: Callable[[Array, int, int], Array], step: tuple[int, int], _: Observation) -> Array:
    length, run = step
    count = -(-length // run)
    return way(np.arange(length), run, count).clip(0, count - 1)
