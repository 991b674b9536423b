"""Hypotheses that leave some numbers open, and take them from the kernel's output.

They say less than a mistake does, so they are stated only if none fits.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tvcheck.diagnosis.instead.computation import Computation
from tvcheck.diagnosis.instead.hypothesis import Hypothesis, steps_of
from tvcheck.diagnosis.instead.matching import outputs
from tvcheck.diagnosis.instead.mistakes.tensors import is_elementwise, moves_data
from tvcheck.harness.observation import Observation
from tvcore.model.types import TYPES, Array

# Arranges an array of the output's shape so that each row shares the fitted numbers.
_Lines = Callable[[Array, Observation], Array]
_MOST_PAIRS = 1 << 21


def _whole(x: Array, _: Observation) -> Array:
    return x.reshape(1, -1)


def _rows(x: Array, seen: Observation) -> Array:
    attrs = seen.node.attrs
    if seen.node.op == "group_norm":
        grouped = x.reshape(len(x), -1, attrs["groups"], x.shape[-1] // attrs["groups"])
        return grouped.swapaxes(1, 2).reshape(len(x) * attrs["groups"], -1)
    x = np.moveaxis(x, attrs.get("axis", -1), -1)
    return x.reshape(-1, x.shape[-1])


def _channels(x: Array, _: Observation) -> Array:
    return x.reshape(-1, x.shape[-1]).T


def fits(seen: Observation) -> Iterator[Hypothesis]:
    node = seen.node
    if len(node.outputs) != 1 or node.outputs[0].type == "bool":
        return
    row = "row along the node's axis" if "axis" in node.attrs else "row"
    row = "group" if node.op == "group_norm" else row
    lines = {"": _whole, f"each {row}": _rows, "each index of the last axis": _channels}
    for cost, (part, arrange) in enumerate(lines.items()):
        kinds = {"factor": ("factor",), "offset": ("offset",)}
        if _is_norm(seen) and arrange is _rows:
            kinds = {"variance": ("factor",), "mean and variance": ("factor", "offset")}
        for order, (words, terms) in enumerate(kinds.items()):
            if words in ("factor", "offset"):
                verb = "times" if words == "factor" else "plus"
                text = f"the result {verb} one {words} for {part or 'the whole tensor'}"
            else:
                text = f"the result, but with a wrong {words} for {part}"
            discount = partial(_less_lines, arrange, len(terms))
            yield Hypothesis(
                text, cost + order / 2, partial(_linear, arrange, terms), False, discount
            )
    if moves_data(node.op):
        text = "elements of the input, but from the wrong places"
        yield _one_of(text, 3, lambda seen: _all_of(seen.arguments))
    elif is_elementwise(node.op) and steps_of(seen) is not None and len(node.inputs) > 1:
        for index, operand in enumerate(node.inputs[:3]):
            text = f"the result, but with {operand.name} read at wrong indices"
            yield _one_of(text, 4, partial(_with_each, index))
    text = "results that are right for other places of the output"
    yield _one_of(text, 3.5, lambda seen: _all_of([seen.expected[0].reference]))


def _is_norm(seen: Observation) -> bool:
    return seen.node.op in ("layer_norm", "group_norm") and steps_of(seen) is not None


def _linear(arrange: _Lines, terms: tuple[str, ...], seen: Observation) -> list[Array]:
    """Add to each line the multiples of its terms that bring it nearest to the kernel's."""
    output, shape = outputs(seen)[0], seen.actual[0].shape
    at = arrange(np.arange(output.found.size).reshape(shape), seen)
    at = at[output.is_wrong[at].any(1)]
    scale, bias = seen.arguments[1:] if _is_norm(seen) and arrange is _rows else (1.0, 0.0)
    columns = {
        "factor": output.right.reshape(shape) - bias,
        "offset": np.broadcast_to(scale, shape),
    }
    basis = np.stack([np.ravel(columns[term])[at] for term in terms], -1)
    errors, room = (output.found - output.right)[at], output.tolerance[at]
    # The least errors say the most, and an element that is not finite says nothing.
    weights = 1 / np.where(room > 0, room, 0.5)
    is_known = np.isfinite(errors) & np.isfinite(basis).all(-1)
    weights = np.where(is_known, weights / weights.max(1, keepdims=True), 0)
    basis, errors = np.where(is_known[..., None], basis, 0), np.where(is_known, errors, 0)
    numbers = np.linalg.pinv(basis * weights[..., None]) @ (errors * weights)[..., None]
    predicted = output.right.copy()
    predicted[at] += (basis @ numbers)[..., 0]
    if "factor" in terms:  # The factor may be infinite, or NaN.
        void = at[~np.isfinite(output.found[at]).any(1)]
        predicted[void] = output.found[void]
    predicted = (predicted if output.traits.is_float else np.rint(predicted)).reshape(shape)
    if not output.agrees_elsewhere(predicted):
        return [output.right.reshape(shape)]  # A fit to a part of a line is no fit.
    return [predicted]


def _less_lines(arrange: _Lines, numbers: int, seen: Observation, bits: Array) -> Array:
    """Each fitted number can make one element match."""
    output = outputs(seen)[0]
    counted = output.is_wrong & np.isfinite(output.found)
    lines = arrange(counted.reshape(seen.actual[0].shape), seen).any(1).sum()
    return np.sort(bits)[::-1][numbers * lines :]


def _one_of(words: str, cost: float, offer: Callable[[Observation], Array]) -> Hypothesis:
    """The hypothesis that each wrong element is one of those in its row of what `offer` gives."""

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
        return np.asarray((bits - np.log2(offer(seen).shape[1])).clip(0))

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
    return Computation(grid, edits).run()[0].astype(TYPES[node.outputs[0].type].dtype).astype(float)
