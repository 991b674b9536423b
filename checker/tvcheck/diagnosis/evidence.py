"""Boils a wrong tensor down to a few signs, in the worker that holds the arrays."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from tvcheck.diagnosis import values
from tvcheck.diagnosis.places import places
from tvcheck.judge import Judge
from tvcheck.poison import KINDS
from tvcheck.results import Evidence, Picture
from tvcore.expected import Expected
from tvcore.types import Array

# Makes the failed call again with a kind of poison, and returns the tensor's bytes if it can.
Again = Callable[[int], bytes | None]

_ROWS, _COLUMNS = 16, 24


def gather(
    judge: Judge,
    contents: bytes,
    kind: int,
    others: Sequence[Expected],
    again: Again | None,
    pictured: bool,
) -> Evidence:
    """The tensor began as this `kind` of poison, and ended as `contents`."""
    expected, actual = judge.expected, judge.array(contents)
    wrong = np.asarray(~expected.accepts(actual))
    how = values.values(expected, actual, wrong, others)
    if again and (sign := _probe(judge, contents, kind, wrong, again)):
        # The values are then those of the poison, and say nothing of the arithmetic.
        how = {words: how[words] for words in how.keys() & {values.STALE}} | {sign: 8.0}
    bits = values.bits_right(expected, actual, wrong) if values.IMPRECISE in how else 0
    picture = _picture(expected, actual, wrong) if pictured else None
    return Evidence(places(wrong), how, bits, picture)


def _probe(judge: Judge, contents: bytes, kind: int, wrong: Array, again: Again) -> str | None:
    """One call cannot tell an unwritten element from a computed NaN, but two poisons can."""
    other = (kind + 1) % KINDS
    same, changed = again(kind), again(other)
    if same is None or changed is None:
        return None
    if same != contents:
        return values.UNSTEADY
    if changed == contents:
        return None
    pairs = (contents, judge.poison(kind)), (changed, judge.poison(other))
    if all(judge.array(a)[wrong].tobytes() == judge.array(b)[wrong].tobytes() for a, b in pairs):
        return values.UNWRITTEN
    return values.LEAKY


def _picture(expected: Expected, actual: Array, wrong: Array) -> Picture:
    """A window on the first wrong element, with all axes but the last folded into rows."""
    width = (1, *actual.shape)[-1]
    shape = math.prod(actual.shape[:-1]), width
    row, column = divmod(int(np.argmax(wrong)), width)
    top = max(0, min(row - _ROWS // 2, shape[0] - _ROWS))
    left = max(0, min(column - _COLUMNS // 2, width - _COLUMNS))

    def window(array: Array, dtype: type) -> Array:
        return array.reshape(shape)[top : top + _ROWS, left : left + _COLUMNS].astype(dtype)

    right, found = window(expected.value, np.float64), window(actual, np.float64)
    return Picture(actual.shape, (top, left), right, found, window(wrong, np.bool_))
