"""Chooses the failure that best shows a cause, and words its picture for the page's script."""

import math
from typing import Any

import numpy as np

from tvcheck.compare.judge import value_text
from tvcheck.diagnosis.groups import Group
from tvcheck.diagnosis.harm import harm_of
from tvcheck.results.outcome import Evidence, Mark, Picture
from tvcore.errors import count

# More than these add nothing: bits of evidence for the pattern's place, elements on a side, right
# elements to set the wrong ones off, and elements in all.
_AMPLE_BITS, _AMPLE_SIDE, _AMPLE_RIGHT, _AMPLE_SIZE = 8, 5, 12, 96
_ALL_DIGITS = 17
_WRONG = Mark.WRONG, Mark.SPARE_BITS


def heat_map(group: Group) -> dict[str, Any] | None:
    """Return the picture of the smallest case that shows the cause clearly, if any has one."""
    found = [
        (result, evidence, evidence.picture, mismatch)
        for result in group.results
        if (evidence := result.outcome.evidence)
        and evidence.picture
        and (mismatch := result.outcome.mismatch)
    ]
    if not found:
        return None
    # A milder failure must not stand for the cause.
    found = [each for each in found if harm_of(each[0]) <= group.harm] or found
    result, _, picture, mismatch = max(found, key=lambda each: _clarity(group, each[1], each[2]))
    shown = int(np.isin(picture.marks, _WRONG).sum())
    share = "" if shown == mismatch.wrong else f"{shown:,} of "
    stored = " as stored" * picture.is_stored
    return {
        "tensor": mismatch.tensor,
        "view": _view(mismatch.tensor, picture),
        "caption": f"Of shape {list(picture.shape)}{stored}, with {share}its "
        f"{count(mismatch.wrong, 'wrong element')} in view.",
        "source": f'{result.entry.id}, mode {result.mode}, data set "{result.outcome.data}"',
        "corner": picture.corner,
        "axes": [{"axis": axis, "name": _name(picture, axis)} for axis in picture.axes],
        "cells": _cells(picture),
    }


def _clarity(group: Group, evidence: Evidence, picture: Picture) -> tuple[float, ...]:
    """Sort key. A tensor that is all border or all tail weighs nothing as a sign of either."""
    weights = (weight for sign, weight in evidence.where.items() if sign in group.pattern)
    right = int((picture.marks == Mark.RIGHT).sum())
    plane = math.prod(picture.shape[axis] for axis in picture.axes)
    return (
        right > 0,
        math.prod(min(side, _AMPLE_SIDE) for side in picture.marks.shape),
        min(max(weights, default=0), _AMPLE_BITS),
        min(right, _AMPLE_RIGHT),
        plane == picture.marks.size,
        min(picture.marks.size, _AMPLE_SIZE),
    )


def _name(picture: Picture, axis: int) -> str:
    name = picture.names[axis]
    return f"axis {name}" if name.isdigit() else name


def _view(tensor: str, picture: Picture) -> str:
    """Write the window as a slice, such as `output[N=0, OH=0:6, OW=0:7, OC=2]`."""
    lengths = dict(zip(reversed(picture.axes), reversed(picture.marks.shape), strict=False))
    parts = []
    for axis, (name, start) in enumerate(zip(picture.names, picture.corner, strict=True)):
        span = f"{start}:{start + lengths[axis]}" if axis in lengths else str(start)
        parts.append(span if name.isdigit() else f"{name}={span}")
    return f"{tensor}[{', '.join(parts)}]"


def _cells(picture: Picture) -> list[list[tuple[str, str, str]]]:
    """Return each element's mark and values as text, which keeps NaN, -0 and long integers."""
    is_float = picture.actual.dtype.kind == "f"

    def cell(mark: int, right: Any, found: Any) -> tuple[str, str, str]:
        texts = [value_text(value, is_float) for value in (right, found)]
        if mark == Mark.SPARE_BITS:
            texts[1] = f"{int(found):#04x}"
        elif mark == Mark.WRONG and texts[0] == texts[1]:
            texts = [value_text(value, is_float, _ALL_DIGITS) for value in (right, found)]
        return "wrong" if mark in _WRONG else Mark(mark).name.lower(), texts[0], texts[1]

    arrays = (array.tolist() for array in (picture.marks, picture.expected, picture.actual))
    return [list(map(cell, *rows)) for rows in zip(*arrays, strict=True)]
