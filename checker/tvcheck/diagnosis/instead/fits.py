"""Hypotheses that leave some numbers open, and take them from the kernel's output.

They say less than a mistake does, so they are stated only if none fits.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from tvcheck.diagnosis.instead.hypothesis import Hypothesis, steps_of
from tvcheck.diagnosis.instead.matching import outputs
from tvcheck.harness.observation import Observation
from tvcore.model.types import Array

# Arranges an array of the output's shape so that each row shares the fitted numbers.
_Lines = Callable[[Array, Observation], Array]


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
        kinds: dict[str, tuple[str, ...]] = {"factor": ("factor",), "offset": ("offset",)}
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
    void = at[~np.isfinite(output.found[at]).any(1)]  # Their number is infinite, or NaN.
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
