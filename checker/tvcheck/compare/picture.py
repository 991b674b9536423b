"""Cuts the part of a wrong tensor that the page draws as a heat map."""

import numpy as np

from tvcheck.layouts.axis_names import names_of_axes
from tvcheck.layouts.packing import Packing
from tvcheck.results.outcome import Mark, Picture
from tvcore.model.acceptance import has_spare_bits
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array, widen

_ROWS, _COLUMNS = 16, 24
# Below this share of the variance, an axis says nothing about where the wrong elements are.
_LEAST_EXPLAINED = 0.02
_IMAGE_AXES = ("OH", "OW")
# An axis needs this length to have an inside, and gains little from being longer than the other.
_WITH_INSIDE, _AMPLE = 3, 8


def picture_of(
    op: str, expected: Expected, actual: Array, wrong: Array, packing: Packing | None
) -> Picture:
    """Return a window on the plane of the tensor that best shows where it is wrong."""
    bits, right = TYPES[expected.type].bits, expected.value
    marks = wrong.astype(np.uint8)
    names = names_of_axes(op, expected.name, actual.ndim)
    if packing:
        right, actual = packing.arranged(right, 0), packing.arranged(actual, 0)
        marks, names = packing.arranged(marks, Mark.PADDING), _stored_names(packing)
    wrong = np.asarray(marks == Mark.WRONG)
    axes = _plane_axes(wrong, marks != Mark.PADDING, names)
    window = _window(wrong, axes)
    rows = window[axes[0]].stop - window[axes[0]].start if len(axes) == 2 else 1
    right, found, marks = (
        np.array(array[window]).reshape(rows, -1) for array in (right, actual, marks)
    )
    spare, values = has_spare_bits(found, bits), widen(found)
    if spare.any():
        marks[spare], values[spare] = Mark.SPARE_BITS, found.view(np.uint8)[spare]
    corner = tuple(part.start for part in window)
    return Picture(actual.shape, names, axes, corner, bool(packing), widen(right), values, marks)


def _stored_names(packing: Packing) -> tuple[str, ...]:
    """Name the stored axes as a layout writes them, such as `C/4` or `(N H)`."""

    def term(axis: int, step: int, size: int) -> str:
        name = packing.names[axis]
        is_outermost = step * size >= packing.shape[axis] and step >= outer_steps[axis]
        name = f"axis{name}" if name.isdigit() else name
        return name + f"/{step}" * (step > 1) + f"%{size}" * (not is_outermost)

    outer_steps = {axis: step for axis, step, _ in sorted(d for each in packing.axes for d in each)}
    terms = [[term(*digit) for digit in digits] for digits in packing.axes]
    return tuple(merged[0] if len(merged) == 1 else f"({' '.join(merged)})" for merged in terms)


def _plane_axes(wrong: Array, is_element: Array, names: tuple[str, ...]) -> tuple[int, ...]:
    """Choose up to two axes: first those whose index tells wrong elements from right ones."""

    def merit(axis: int) -> tuple[float, bool, int, int]:
        explained, length = _explained(wrong, is_element, axis), wrong.shape[axis]
        is_of_image = names[axis] in _IMAGE_AXES and length >= _WITH_INSIDE
        return explained * (explained >= _LEAST_EXPLAINED), is_of_image, min(length, _AMPLE), axis

    long_axes = [axis for axis, length in enumerate(wrong.shape) if length > 1]
    return tuple(sorted(sorted(long_axes, key=merit)[-2:] if len(long_axes) > 2 else long_axes))


def _explained(wrong: Array, is_element: Array, axis: int) -> float:
    """Return the share of the mask's variance that an axis explains, less what chance would."""
    others = tuple(other for other in range(wrong.ndim) if other != axis)
    hits, sizes = wrong.sum(others), is_element.sum(others)
    hits, sizes = hits[sizes > 0], sizes[sizes > 0]
    share = hits.sum() / (total := sizes.sum())
    if share == 1:
        return 0.0
    between = (sizes * (hits / sizes - share) ** 2).sum() / (total * share * (1 - share))
    return float(between - (sizes.size - 1) / (total - 1))


def _window(wrong: Array, axes: tuple[int, ...]) -> tuple[slice, ...]:
    """Take the plane with the most wrong elements, and in it the part around the first."""
    counts = np.asarray(wrong.sum(axes, keepdims=True))
    plane = np.unravel_index(counts.argmax(), counts.shape)
    window = [slice(int(at), int(at) + 1) for at in plane]
    part = wrong[tuple(slice(None) if axis in axes else at for axis, at in enumerate(window))]
    first = np.unravel_index(part.argmax(), part.shape)
    for axis, most in zip(reversed(axes), (_COLUMNS, _ROWS), strict=False):
        start = max(0, min(int(first[axis]) - most // 2, wrong.shape[axis] - most))
        window[axis] = slice(start, min(start + most, wrong.shape[axis]))
    return tuple(window)
