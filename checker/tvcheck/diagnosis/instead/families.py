"""Hypotheses that name a kind of mistake, and let each wrong element have its own of that kind."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tvcheck.diagnosis.instead.computation import Computation, Edit, Step, stored
from tvcheck.diagnosis.instead.hypothesis import Hypothesis, steps_of
from tvcheck.diagnosis.instead.matching import outputs
from tvcheck.diagnosis.instead.mistakes import steps, tensors
from tvcheck.diagnosis.instead.mistakes.axes import Axis, axes_of
from tvcheck.diagnosis.instead.mistakes.changes import TILES, ByIndex
from tvcheck.diagnosis.instead.mistakes.parameters import is_parameter
from tvcheck.harness.observation import Observation
from tvcore.model.types import Array

# The values that each wrong element may have: a row for each, or one row for all.
_Offer = Callable[[Observation], Array]
_MOST_PAIRS = 1 << 21
# About as many members of a family are computed for a call, at most.
_MEMBERS = 48


def families(seen: Observation) -> Iterator[Hypothesis]:
    node = seen.node
    # Nearly any truth value or index can be had in some way.
    if len(node.outputs) != 1 or node.outputs[0].type == "bool" or node.op == "argmax":
        return
    text = "results that are right for other places of the output"
    yield _one_of(text, 3.5, lambda seen: _all_of([seen.expected[0].reference]))
    if (found := steps_of(seen)) is None:
        return
    if tensors.moves_data(node.op):
        text = "elements of the input, but from the wrong places"
        yield _one_of(text, 3, lambda seen: _all_of(seen.arguments))
    elif not tensors.is_elementwise(node.op):
        yield from _of_steps(found)
        yield from _of_operands(seen)
    elif sum(operand.value is None for operand in node.inputs) > 1:
        for index, operand in enumerate(node.inputs[:3]):
            if is_parameter(operand) or operand.value is not None:
                continue
            text = f"the result, but with {operand.name} read at wrong indices"
            yield _one_of(text, 4, partial(_with_each, index))


def _of_steps(found: dict[str, Step]) -> Iterator[Hypothesis]:
    for name, step in found.items():
        if step.kind in ("reduction", "product", "keys"):
            total = name.removeprefix("the terms of ")
            what = "keys left out" if step.kind == "keys" else f"terms left out of {total}"
            without = steps.hidden if step.kind == "keys" else steps.dropped
            for end in ("end", "start"):
                members = partial(_step_cuts, name, without, end)
                cost = 3.6 if step.kind == "keys" else 3.7
                yield _family(f"with some {what}, at the {end}", cost, name, members)
        elif name.endswith("visible key"):
            yield _family(f"with {name} in the wrong place", 3.8, name, _moved_edges)


def _of_operands(seen: Observation) -> Iterator[Hypothesis]:
    for number, operand in enumerate(seen.node.inputs):
        name, shape = operand.name, operand.shape
        for axis in () if is_parameter(operand) else axes_of(seen.node, name, len(shape)):
            words = f"with {name} read at wrong indices of {axis.words}"
            yield _family(words, 4 + 0.1 * (not number), name, partial(_rolls, number, axis))
            for end in ("end", "start") if tensors.has_terms(seen) else ():
                words = f"with some terms left out along {axis.words} of {name}, at the {end}"
                yield _family(words, 3.7, name, partial(_operand_cuts, number, axis, end))


def _places(length: int) -> list[int]:
    """Return the indices from 1 on, or of a long axis those near its ends and at round numbers."""
    if length <= _MEMBERS:
        return list(range(1, length))
    stride = 1 << (length // 16).bit_length()
    found = {*range(1, 5), *range(length - 8, length), *range(0, length, stride)}
    found |= {at for tile in TILES for at in (tile, length - tile, length - length % tile)}
    return sorted(at for at in found if 0 < at < length)


def _cuts(end: str, length: int) -> list[ByIndex]:
    def region(cut: int) -> ByIndex:
        return ByIndex("", 0, lambda i, _: (i >= cut) == (end == "end"))

    return [region(cut) for cut in [*_places(length), 0 if end == "end" else length]]


def _step_cuts(name: str, without: Callable[..., Any], end: str, seen: Observation) -> list[Edit]:
    length = steps.length_of((steps_of(seen) or {})[name].value)
    return [partial(without, region) for region in _cuts(end, length)]


def _operand_cuts(number: int, axis: Axis, end: str, seen: Observation) -> list[Edit]:
    operand = seen.node.inputs[number]
    regions = _cuts(end, operand.shape[axis.of(seen.node)])
    return [partial(tensors.without_terms, operand.name, axis, region, False) for region in regions]


def _moved_edges(seen: Observation) -> list[Edit]:
    keys = seen.inputs[1].shape[2]
    shifts = (sign * at for at in [*_places(keys), keys] for sign in (1, -1))
    return [tensors.of_value(partial(np.add, shift)) for shift in shifts]


def _rolls(number: int, axis: Axis, seen: Observation) -> list[Edit]:
    at = axis.of(seen.node)
    shifts = _places(seen.inputs[number].shape[at])
    return [tensors.of_value(partial(np.roll, shift=shift, axis=at)) for shift in shifts]


def _family(
    words: str, cost: float, name: str, members: Callable[[Observation], list[Edit]]
) -> Hypothesis:
    def offer(seen: Observation) -> Array:
        output = outputs(seen)[0]
        if output.wrong.size * _MEMBERS > _MOST_PAIRS:
            raise MemoryError
        results = (Computation(seen, {name: edit}).run()[0] for edit in members(seen))
        columns = [stored(each.ravel()[output.wrong], output.expected.type) for each in results]
        return np.stack(columns, 1).astype(np.float64)

    hypothesis = _one_of(f"the result, but {words}", cost, offer, lambda seen: len(members(seen)))
    return replace(hypothesis, evaluations=_MEMBERS // 2)


def _one_of(
    words: str, cost: float, offer: _Offer, size: Callable[[Observation], int] | None = None
) -> Hypothesis:
    """The hypothesis that each wrong element is one of the values offered, of which are `size`."""

    def compute(seen: Observation) -> list[Array]:
        output, offered = outputs(seen)[0], offer(seen)
        found = output.found[output.wrong]
        if len(offered) == 1:
            ordered = np.unique(offered)
            after = np.searchsorted(ordered, found)
            offered = ordered.take(after[:, None] + [-1, 0], mode="clip")
        distances = np.nan_to_num(np.abs(offered - found[:, None]), nan=np.inf, posinf=np.inf)
        is_same = (offered == found[:, None]) | (np.isnan(offered) & np.isnan(found[:, None]))
        nearest = np.where(is_same, -1, distances).argmin(1)
        predicted = output.right.copy()
        predicted[output.wrong] = offered[np.arange(len(found)), nearest]
        return [predicted.reshape(seen.actual[0].shape)]

    def discount(seen: Observation, bits: Array) -> Array:
        return np.asarray((bits - np.log2(size(seen) if size else offer(seen).shape[1])).clip(0))

    return Hypothesis(words, cost, compute, True, discount)


def _all_of(arrays: Sequence[Array]) -> Array:
    return np.concatenate([array.ravel().astype(np.float64) for array in arrays])[None]


def _with_each(index: int, seen: Observation) -> Array:
    """For each wrong element, the results with each of one operand's values in that operand."""
    node, output = seen.node, outputs(seen)[0]
    values = np.unique(seen.arguments[index])
    shape = output.wrong.size, values.size
    if shape[0] * shape[1] > _MOST_PAIRS:
        raise MemoryError

    def spread(x: Array, _: Observation) -> Array:
        if x.ndim != len(node.outputs[0].shape) or x.size == 1:
            return x.reshape(1)
        return np.broadcast_to(x, node.outputs[0].shape).reshape(-1, 1)[output.wrong]

    edits = {operand.name: spread for operand in node.inputs}
    edits[node.inputs[index].name] = lambda x, _: values[None]
    grid = replace(seen, node=replace(node, outputs=(replace(node.outputs[0], shape=shape),)))
    return stored(Computation(grid, edits).run()[0], output.expected.type).astype(np.float64)
