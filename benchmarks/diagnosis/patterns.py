"""Holds the words of a pattern against a failure's tensors. It shares no code with the patterns."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from tvcheck.harness.calls import Call
from tvcheck.harness.observation import Observation, observe
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcheck.results.outcome import Outcome, Result
from tvcore.model.case import Case
from tvcore.model.types import TYPES, Array

_AXES = {"the last axis": -1, "the last axis but one": -2, "axis 0": 0, "axis 1": 1}
# How often a data set is run again: once with each of three poisons, and then with the first.
_AGAIN = 4


class Unchecked(Exception):
    """The benchmark has no test of these words."""


class Failure:
    """A failed result, and the first wrong tensor of the call that it reports."""

    def __init__(self, harness: Harness, case: Case, result: Result) -> None:
        self.harness, self.case, self.mode, self.outcome = harness, case, *result[1:]

    @cached_property
    def call(self) -> Observation | None:
        """None if the call has no wrong element, or has none when it is made again."""
        calls = observe(self.harness, self.case, self.mode) if self.outcome.mismatch else []
        own = (seen for seen in calls if seen.node is self.case.subject)
        return next((seen for seen in own if seen.data in self.outcome.data.split(", ")), None)


class Tensor:
    def __init__(self, failure: Failure, seen: Observation) -> None:
        self.failure, self.seen = failure, seen
        masks = [~e.accepts(a) for e, a in zip(seen.expected, seen.actual, strict=True)]
        self.number = next(number for number, mask in enumerate(masks) if mask.any())
        self.expected, self.actual = seen.expected[self.number], seen.actual[self.number]
        self.wrong, self.type = np.asarray(masks[self.number]), TYPES[self.expected.type]
        # The right and the actual values of the wrong elements.
        self.right = self.expected.reference[self.wrong]
        self.found = self.actual[self.wrong].astype(np.float64)

    def along(self, axis: str) -> Iterator[tuple[Array, int]]:
        """Yield the wrong elements' indices and the length, for each axis that the words allow."""
        if axis == "the flattened tensor":
            yield np.flatnonzero(self.wrong), self.wrong.size
            return
        rank = self.wrong.ndim
        for at in range(rank) if axis == "one axis" else [_AXES[axis]]:
            if -rank <= at < rank:
                yield np.nonzero(self.wrong)[at], self.wrong.shape[at]

    @cached_property
    def again(self) -> list[tuple[int, bytes, bool]]:
        """For more calls on its data: the poison, the output, and if it is wrong only as poison."""
        failure, calls = self.failure, []

        def keep(_: str, call: Call, outcome: Outcome) -> None:
            judge, contents = call.judges[self.number], bytes(call.contents[self.number])
            before, after = map(judge.array, (judge.poison(call.kind), contents))
            wrong = ~judge.expected.accepts(after)
            calls.append((call.kind, contents, before[wrong].tobytes() == after[wrong].tobytes()))

        data = next(data for data in failure.case.data if data.name == self.seen.data)
        harness = replace(failure.harness, diagnose=False, watch=keep)
        Trial(harness, replace(failure.case, data=(data,) * _AGAIN)).run(failure.mode)
        return calls


def holds(pattern: str, failure: Failure) -> bool | None:
    """Whether all parts of a pattern are true of a failure. None if its tensors are not at hand."""
    found = []
    for part in pattern.split("; "):
        words = re.sub(r" \(in [\d,]+ of [\d,]+\)$", "", part)
        if words in _MESSAGES:
            found.append(bool(re.search(_MESSAGES[words], failure.outcome.message)))
            continue
        test = check_of(words)
        if not failure.outcome.mismatch:  # It has no wrong element for the words to be true of.
            return False
        if not failure.call:
            return None
        with np.errstate(all="ignore"):
            found.append(bool(np.all(test(Tensor(failure, failure.call)))))
    return all(found)


def check_of(words: str) -> Callable[[Tensor], Any]:
    for form, test in _TESTS.items():
        if match := re.fullmatch(form, words):
            parts = [int(part) if part.isdigit() else part for part in match.groups("")]
            return lambda tensor: test(tensor, *parts)
    raise Unchecked(words)


def _on_axis(test: Callable[..., Array]) -> Callable[..., bool]:
    """`test` gets the indices, the length and the pattern's numbers."""

    def on_tensor(tensor: Tensor, *parts: int | str) -> bool:
        [axis] = (part for part in parts if isinstance(part, str))
        numbers = [part for part in parts if isinstance(part, int)]
        return any(test(*each, *numbers).all() for each in tensor.along(axis))

    return on_tensor


def _is_border(t: Tensor, depth: int) -> bool:
    return t.wrong.ndim == 4 and not t.wrong[:, depth:-depth, depth:-depth].any()


def _is_stale(t: Tensor) -> bool:
    others = (data for data in t.failure.case.data if data.name != t.seen.data)
    return any(data.outputs[t.number].accepts(t.actual)[t.wrong].all() for data in others)


def _is_unsteady(t: Tensor) -> bool:
    return len({(kind, output) for kind, output, _ in t.again}) > len({c[0] for c in t.again})


def _is_off_by_one(t: Tensor, at_ties: str, direction: str) -> Array:
    step, growth = t.found - t.right, np.abs(t.found) - np.abs(t.right)
    ways = {"too low": step < 0, "too high": step > 0}
    ways |= {"towards zero": growth < 0, "away from zero": growth > 0}
    # An exact result does not show that it was a tie, so the name of its data set must.
    is_tie = (t.right % 1 == 0.5) | (t.seen.data == "ties") | (not at_ties)
    return np.asarray((np.abs(step) < 1.5) & is_tie & ways.get(direction, True))


def _should_saturate(t: Tensor) -> Array:
    return np.asarray((t.right <= t.type.lowest) | (t.right >= t.type.highest))


def _has_wrapped(t: Tensor) -> bool:
    """A value that wraps lands anywhere, and one that is merely wrong stays near the limit."""
    is_far = np.abs(t.found - t.right) > (t.type.highest - t.type.lowest) / 16
    return bool(_should_saturate(t).all() and is_far.any())


def _has_bits(t: Tensor, bits: int) -> bool:
    """Whether a typical error is within a factor of 8 of the one stated."""
    errors = np.nan_to_num(np.abs(t.found - t.right) / np.abs(t.right), nan=np.inf)
    return bool(abs(-np.log2(np.median(errors)) - bits - 0.5) <= 3)


def _repeats_an_index(t: Tensor) -> Array:
    ordered = np.sort(t.actual, -1)
    return np.asarray((np.diff(ordered) == 0).any(-1)[t.wrong.any(-1)])


def _picks_an_equal(t: Tensor) -> bool:
    rows = np.moveaxis(t.seen.inputs[0].astype(np.float64), t.seen.node.attrs["axis"], -1)[t.wrong]
    if not ((t.found >= 0) & (t.found < rows.shape[-1])).all():
        return False
    right, found = (rows[np.arange(len(rows)), at.astype(int)] for at in (t.right, t.found))
    return bool(np.array_equal(right, found, equal_nan=True))


def _where_input(test: Callable[..., Array]) -> Callable[..., Array]:
    """`test` gets the values of the numeric inputs at the wrong elements, a row for each input."""

    def on_tensor(t: Tensor, *parts: object) -> Array:
        pairs = zip(t.seen.node.inputs, t.seen.inputs, strict=True)
        own = [(o, x) for o, x in pairs if o.value is None and o.type != "bool"]
        own = [(o, x) for o, x in own if not o.name.endswith("_zp")]
        rows = [np.broadcast_to(x, t.wrong.shape)[t.wrong].astype(np.float64) for _, x in own]
        return np.asarray(test(np.array(rows), TYPES[own[0][0].type], *parts).any(0))

    return on_tensor


# Patterns that repeat what the harness found, with what its message must then say.
_MESSAGES = {
    "an overrun: it writes past the end of a tensor": "^overrun",
    "an underrun: it writes before the start of a tensor": "^underrun",
    "it writes to the padding between rows": "^padding overwritten",
    "it writes to an input": "^input changed",
    "it writes outside its output": "^(overrun|underrun|padding|input changed)",
    "each element is in range, but the errors as a whole are too large": "is in range, but",
    "it accepts invalid nodes": "^it accepts",
    **{
        f"{words}{suffix}": start
        for words, start in (
            ("it refuses valid nodes", "^it refuses"),
            ("it infers wrong shapes", "^it infers"),
        )
        for suffix in ("", " if output shapes are None")
    },
}
_INPUT = "wrong only where (?:an|the) input is"
_TESTS: dict[str, Callable[..., object]] = {
    r"only the tail of (.+) is wrong, after its last full tile of (\d+)": _on_axis(
        lambda at, length, tile: at >= length // tile * tile
    ),
    r"only the last index of (.+) is wrong": _on_axis(lambda at, length: at == length - 1),
    r"only index (\d+) of (.+) is wrong": _on_axis(lambda at, _, index: at == index),
    r"index 0 of (.+) is always right": _on_axis(lambda at, _: at > 0),
    r"only lane (\d+) in each (\d+) of (.+) is wrong": _on_axis(
        lambda at, _, lane, lanes: at % lanes == lane
    ),
    r"only the part from index (\d+) of (.+) is wrong": _on_axis(lambda at, _, start: at >= start),
    r"only the border of axes 1 and 2 is wrong, up to (\d+) deep": _is_border,
    f"{_INPUT} NaN": _where_input(lambda x, _: np.isnan(x)),
    f"{_INPUT} infinite": _where_input(lambda x, _: np.isinf(x)),
    f"{_INPUT} NaN or infinite": _where_input(lambda x, _: ~np.isfinite(x)),
    f"{_INPUT} subnormal": _where_input(lambda x, t: (abs(x) > 0) & (abs(x) < t.smallest_normal)),
    f"{_INPUT} below 1/16 in magnitude": _where_input(lambda x, _: abs(x) < 0.0625),
    f"{_INPUT} its type's (lowest|highest)": _where_input(lambda x, t, end: x == getattr(t, end)),
    f"{_INPUT} zero": _where_input(lambda x, _: x == 0),
    f"{_INPUT} negative": _where_input(lambda x, _: x < 0),
    rf"{_INPUT} at least (\d+) in magnitude": _where_input(lambda x, _, n: abs(x) >= n),
    rf"{_INPUT} at least 2\*\*(\d+) in magnitude": _where_input(lambda x, _, n: abs(x) >= 2**n),
    "wrong only where the inputs are equal": _where_input(lambda x, _: x[:1] == x[-1:]),
    "never written": lambda t: [is_poison for _, _, is_poison in t.again],
    "another data set's answer": _is_stale,
    "not repeatable: .*": _is_unsteady,
    "the result depends on what memory held before: .*": lambda t: len({c[1] for c in t.again}) > 1,
    "of equal maxima, another than the first is chosen": _picks_an_equal,
    "an index is given twice": _repeats_an_index,
    "bits above the element's own are set": lambda t: (
        t.actual[t.wrong].view(np.uint8) >> t.type.bits
    ).any(),
    "a NaN is lost": lambda t: np.isnan(t.right) & ~np.isnan(t.found),
    "a zero has the wrong sign": lambda t: (t.right == 0) & (t.found == 0),
    "NaN where a number is right": lambda t: np.isnan(t.found) & ~np.isnan(t.right),
    "an infinity is lost": lambda t: np.isinf(t.right) & ~np.isinf(t.found),
    "infinite where the result is finite": lambda t: np.isinf(t.found) & np.isfinite(t.right),
    "NaN or infinite where the result is finite": lambda t: (
        ~np.isfinite(t.found) & np.isfinite(t.right)
    ),
    "only results that should be NaN or infinite are wrong": lambda t: ~np.isfinite(t.right),
    "a subnormal result is flushed to zero": lambda t: (
        (t.found == 0) & (abs(t.right) > 0) & (abs(t.right) < t.type.smallest_normal)
    ),
    "wrapped where it should saturate": _has_wrapped,
    "only results that should saturate are wrong": _should_saturate,
    "off by one( at ties)?(?:, always (.+))?": _is_off_by_one,
    r"off by a multiple of 2\*\*(\d+)": lambda t, bits: (t.found - t.right) % 2**bits == 0,
    "zero in place of the result": lambda t: t.found == 0,
    "every wrong element has the same magnitude": lambda t: abs(t.found) == abs(t.found[0]),
    "off by a factor that is a power of 2": lambda t: (
        abs(t.found / t.right / 2 ** np.log2(t.found / t.right).round() - 1) < 1 / 32
    ),
    "every wrong element is too low": lambda t: t.found < t.right,
    "every wrong element is too high": lambda t: t.found > t.right,
    "every wrong element is too near zero": lambda t: abs(t.found) < abs(t.right),
    "every wrong element is too far from zero": lambda t: abs(t.found) > abs(t.right),
    "the sign is flipped": lambda t: t.found == -t.right,
    "the right values in the wrong places": lambda t: np.array_equal(
        np.sort(t.found), np.sort(t.right), equal_nan=True
    ),
    r"(?:lost precision|small errors): about (\d+) bits are right": _has_bits,
}
