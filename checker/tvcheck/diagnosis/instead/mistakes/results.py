"""Mistakes in storing a right result. They need only the suite, so they suit any operator."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from tvcheck.diagnosis.instead.computation import Edit
from tvcheck.diagnosis.instead.hypothesis import Hypothesis
from tvcheck.diagnosis.instead.matching import outputs
from tvcheck.diagnosis.instead.mistakes import changes
from tvcheck.diagnosis.instead.mistakes.axes import axes_of
from tvcheck.diagnosis.instead.mistakes.tensors import of_indices, of_value
from tvcheck.harness.observation import Observation
from tvcore.model.types import TYPES, Array

_HALF = TYPES["float16"].highest


def mistakes(seen: Observation) -> Iterator[Hypothesis]:
    wrong = [index for index, output in enumerate(outputs(seen)) if output.wrong.size]
    first, output = wrong[0], seen.node.outputs[wrong[0]]
    if len({each.type for each in seen.node.outputs}) == 1:
        wrong = list(range(len(seen.expected)))
    traits, right = TYPES[output.type], _right(seen, first)
    name = output.name if len(seen.expected) > 1 and len(wrong) == 1 else "the result"

    def storing(words: str, cost: float, edit: Edit, is_by_place: bool = False) -> Hypothesis:
        return Hypothesis(words, cost, partial(_edited, wrong, edit), is_by_place)

    found = [c for c in changes.of_values(right, traits.bits) if not c.words.startswith("taken")]
    if traits.is_float:
        for words, cost, way in changes.ROUNDINGS:
            yield storing(f"{name} {words}", cost - 1, partial(_rounded, way, first))
    elif right.dtype.kind == "f":
        found = [*changes.ROUNDINGS]
    for words, cost, change in found:
        yield storing(f"{name} {words}", cost - 0.1, of_value(change))
    axes = axes_of(seen.node, output.name, right.ndim)
    for words, cost, edit in of_indices("the right results", right.shape, axes, seen):
        yield storing(words, cost + 0.1, edit, is_by_place=True)
    for index, operand in enumerate(seen.node.inputs[:3]):
        yield storing(f"a copy of {operand.name}", 1, partial(_copy, index))
    # A running maximum that starts too high, or a clamp that nobody asked for.
    value = outputs(seen)[first].found[outputs(seen)[first].wrong[0]]
    if traits.kind != "bool" and _is_round(value):
        for words, join in (("least", np.maximum), ("most", np.minimum)):
            yield storing(
                f"{name}, but at {words} {value:.9g}", 3.5, of_value(partial(join, value))
            )
    if traits.is_float and abs(value) == _HALF:
        yield storing(
            f"{name} held to the range of float16", 3.1, lambda x, _: x.clip(-_HALF, _HALF)
        )
    yield storing(f"{name} held to the finite range", 3, partial(_finite, first))


def _right(seen: Observation, index: int) -> Array:
    expected = seen.expected[index]
    return expected.reference if TYPES[expected.type].is_float else expected.value


def _edited(wrong: list[int], edit: Edit, seen: Observation) -> list[Array]:
    results = [_right(seen, index) for index in range(len(seen.expected))]
    for index in wrong:
        results[index] = np.asarray(edit(results[index], seen)).reshape(results[index].shape)
    return results


def _rounded(way: Callable[[Array], Array], index: int, x: Array, seen: Observation) -> Array:
    spacing = TYPES[seen.expected[index].type].ulp(x)
    return np.where(spacing > 0, way(x / spacing) * spacing, x)


def _finite(index: int, x: Array, seen: Observation) -> Array:
    traits = TYPES[seen.expected[index].type]
    return x.clip(traits.lowest, traits.highest)


def _copy(index: int, x: Array, seen: Observation) -> Array:
    source = seen.arguments[index]
    return source if source.size == x.size else np.broadcast_to(source, x.shape)


def _is_round(value: float) -> bool:
    """Whether a kernel could well hold this constant: 0, or about a power of 2 or of 10."""
    sizes = np.abs(value) + np.array([0, 1] if value % 1 == 0 else [0])
    powers = np.concatenate([np.log2(sizes), np.log10(sizes[:1]).round(6)])
    return not value or bool((powers % 1 == 0).any() and abs(value) < np.inf)
