"""A vendor's known failures: the file that `--expect` names."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tvcheck.results.extent import Extent, Span, at_most
from tvcheck.results.outcome import Outcome
from tvcore.errors import unknown
from tvcore.model.case import Case
from tvcore.suite.selection import MODES, Entry
from tvcore.userfiles.document import Item, Place, read_document

_SELECTORS = ("op", "id", "mode", "data", "status")
_LIMITS = ("within", "expected", "actual")
# What each word of the key `status` stands for: a status, or a symptom of the status `fail`.
_STATUSES = {
    "fail": "values",
    **{word: word for word in ("unwritten", "overrun", "shape", "sanitizer", "crash", "timeout")},
}
_KEY_AT_END = re.compile(r" (id|op|mode|data): (\S+|\[.*\])$")
# The index files an id pattern under this many of its characters.
_KEY_LENGTH = 8


@dataclass(frozen=True, eq=False)
class KnownFailure:
    """One entry of the file. An empty field allows any value."""

    reason: str
    # Where the behaviour is specified, if this is a stated difference and not a fault.
    source: str
    place: Place
    ops: frozenset[str]
    ids: frozenset[str]
    modes: frozenset[str]
    data: frozenset[str]
    # The symptoms and statuses that it can cover. This is never empty.
    symptoms: frozenset[str]
    # Limits on the wrong values.
    most: Extent

    def concerns(self, op: str, mode: str, outcome: Outcome) -> bool:
        """Whether it speaks of this operator and mode. The index has matched the id."""
        return _allows(self.modes, mode) and (
            not self.ops or not self.ops.isdisjoint(_operators(op, outcome))
        )

    def covers(self, failure: Outcome, symptom: str) -> bool:
        return (
            symptom in self.symptoms
            and _allows(self.data, failure.data.lower())
            and (symptom != "values" or self._is_within_limits(failure.extent))
        )

    def _is_within_limits(self, extent: Extent | None) -> bool:
        most = self.most
        if extent is None:
            return most == _UNLIMITED
        return (
            at_most(extent.distance, most.distance)
            and at_most(extent.ulps, most.ulps)
            and _hold(most.expected, extent.expected)
            and _hold(most.actual, extent.actual)
        )


_UNLIMITED = Extent(math.inf, math.inf)


class KnownFailures:
    """The entries, indexed by id and by operator so that a result meets only its own."""

    def __init__(self, path: Path, entries: Sequence[KnownFailure], digest: str) -> None:
        self.path, self.entries, self.digest = path, entries, digest
        self._by_id: dict[str, list[KnownFailure]] = {}
        self._by_op: dict[str, list[KnownFailure]] = {}
        # Each pattern lies under the part of its text that the fewest others have.
        self._by_part: dict[str, list[tuple[str, KnownFailure]]] = {}
        patterns = [(id, entry) for entry in entries for id in entry.ids if "*" in id]
        uses = Counter(part for pattern, _ in patterns for part in _parts(pattern))
        for pattern, entry in patterns:
            part = min(_parts(pattern), key=lambda part: (uses[part], -len(part), part))
            self._by_part.setdefault(part, []).append((pattern, entry))
        self._lengths = sorted({len(part) for part in self._by_part})
        for entry in entries:
            for id in entry.ids:
                self._by_id.setdefault(id, []).append(entry)
            for op in () if entry.ids else entry.ops or [""]:
                self._by_op.setdefault(op, []).append(entry)
        self._last: tuple[str, set[KnownFailure]] | None = None

    def concerning(self, case: Entry | Case, mode: str, outcome: Outcome) -> list[KnownFailure]:
        """The entries that speak of this case and mode, in the file's order."""
        if self._last is None or self._last[0] != case.id:
            self._last = case.id, set(self._with_id(case.id))
        by_op = (self._by_op.get(op, ()) for op in ("", *_operators(case.op, outcome)))
        found = [e for e in self._last[1].union(*by_op) if e.concerns(case.op, mode, outcome)]
        return sorted(found, key=lambda entry: (entry.place.line, entry.place.column))

    def _with_id(self, id: str) -> Iterator[KnownFailure]:
        yield from self._by_id.get(id, ())
        parts = {id[at : at + n] for n in self._lengths for at in range(len(id) - n + 1)}
        for part in filter(self._by_part.__contains__, parts):
            yield from (entry for pattern, entry in self._by_part[part] if _matches(pattern, id))


def read_known_failures(path: Path) -> KnownFailures:
    entries = tuple(map(_entry, read_document(path).items()))
    return KnownFailures(path, entries, hashlib.sha256(path.read_bytes()).hexdigest())


def _entry(item: Item) -> KnownFailure:
    keys = item.mapping(("reason", "source", *_SELECTORS, *_LIMITS), required=("reason",))
    if keys.keys().isdisjoint(_SELECTORS):
        item.place.fail(f"this would excuse every failure; add one of {', '.join(_SELECTORS)}")

    def values(key: str) -> list[Item]:
        if key in keys and not keys[key].items():
            keys[key].key.fail("this has no value; give it one, or remove the line")
        return keys[key].items() if key in keys else []

    def words(key: str, known: Collection[str] | None = None) -> frozenset[str]:
        if key not in keys:
            return frozenset()
        found = {w.strip(): each for each in values(key) for w in each.text().lower().split(",")}
        for word, each in found.items():
            if known is not None and word not in known:
                each.place.fail(unknown(key, word, known))
        return frozenset(found)

    reason = " ".join(keys["reason"].text().split())
    if (swallowed := _KEY_AT_END.search(reason)) and swallowed[1] not in keys:
        keys["reason"].key.fail(
            f'"{swallowed[1]}:" is part of the reason; indent it as the other keys'
        )
    modes, source = words("mode", MODES), " ".join(each.text() for each in values("source"))
    symptoms = {_STATUSES[word] for word in words("status", _STATUSES) or ["fail"]}
    if source and symptoms != {"values"}:
        keys["status"].place.fail(
            "a stated difference covers only wrong values; remove source to make this a known "
            "failure"
        )
    if "values" in symptoms and modes == {"validate"} and not source:
        symptoms.add("shape")  # Shapes are the values that infer gives.
    spans = (tuple(map(_span, values(side))) for side in ("expected", "actual"))
    return KnownFailure(
        reason=reason,
        source=source,
        place=item.place,
        ops=words("op"),
        ids=frozenset(each.text() for each in values("id")),
        modes=modes,
        data=words("data"),
        symptoms=frozenset(symptoms),
        most=Extent(*_within(keys.get("within")), *spans),
    )


def _within(item: Item | None) -> tuple[float, float]:
    """The limit as a value, and in ulp."""
    if item is None:
        return math.inf, math.inf
    text = item.text().lower().removesuffix("s")
    try:
        amount = float(text.removesuffix("ulp"))
    except ValueError:
        amount = math.nan
    if not amount >= 0:
        item.place.fail(f'expected a distance, as in 0.01 or 4 ulp; found "{item.text()}"')
    return (math.inf, amount) if text.endswith("ulp") else (amount, math.inf)


def _span(item: Item) -> Span:
    try:
        return Span.parse(item.text())
    except ValueError:
        item.place.fail(
            f'expected a value or a rising range, as in nan, -0 or 1 to 5; found "{item.text()}"'
        )


def _operators(op: str, outcome: Outcome) -> tuple[str, ...]:
    """A graph answers to its wrong node's operator too, unless the backend had it whole."""
    if not outcome.node or outcome.in_whole_graph:
        return (op.lower(),)
    return op.lower(), outcome.node.rpartition(" ")[2].lower()


def _parts(pattern: str) -> set[str]:
    """Pieces of text that each id which matches the pattern must hold."""
    return {
        literal[at : at + _KEY_LENGTH]
        for literal in pattern.split("*")
        for at in range(max(len(literal) - _KEY_LENGTH, 0) + 1)
        if literal
    } or {""}


def _matches(pattern: str, id: str) -> bool:
    """Only `*` is special. Compiling thousands of patterns would take longer than a run."""
    first, *middle, last = pattern.split("*")
    at, end = len(first), len(id) - len(last)
    if at > end or not id.startswith(first) or not id.endswith(last):
        return False
    for literal in middle:
        if (at := id.find(literal, at, end)) < 0:
            return False
        at += len(literal)
    return True


def _hold(allowed: Sequence[Span], found: Sequence[Span]) -> bool:
    return not allowed or (
        bool(found) and all(any(limit.holds(span) for limit in allowed) for span in found)
    )


def _allows(values: frozenset[str], value: str) -> bool:
    return not values or value in values
