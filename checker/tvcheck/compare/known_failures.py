"""A vendor's known failures: the file that `--expect` names."""

import hashlib
import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from tvcheck.compare.id_index import IdIndex
from tvcheck.compare.known_conditions import When, where_conditions_hold
from tvcheck.results.extent import Extent, Span, at_most
from tvcheck.results.outcome import Outcome
from tvcore.errors import unknown
from tvcore.model.case import Case
from tvcore.suite.reader import Suite
from tvcore.suite.selection import MODES, Entry
from tvcore.userfiles.document import Item, Place, read_document

_SELECTORS = ("op", "id", "mode", "data", "status")
_LIMITS = ("within", "expected", "actual")
# What each word of the key `status` stands for: a status, or a symptom of the status `fail`.
_STATUSES = {
    "fail": "values",
    **{word: word for word in ("unwritten", "overrun", "shape", "sanitizer", "crash", "timeout")},
}
_KEY_AT_END = re.compile(r" (id|op|mode|data|when): (\S+|\[.*\]|(?<=when: ).*[<=>].*)$")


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
    when: When | None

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
        plain = [entry for entry in entries if not entry.when]
        self._by_id = IdIndex({entry: entry.ids for entry in plain})
        self._by_op: dict[str, list[KnownFailure]] = {}
        for entry in plain:
            for op in () if entry.ids else entry.ops or [""]:
                self._by_op.setdefault(op, []).append(entry)
        # By a case's id and an operator in it, the entries whose `when` holds there.
        self._by_condition: dict[tuple[str, str], list[KnownFailure]] = {}
        self._last: tuple[str, set[KnownFailure]] | None = None

    def settle_conditions(self, suite: Suite, ops: Collection[str] = ()) -> None:
        """Work out each `when` for the suite, or its `ops`. Until then, none holds anywhere."""
        entries = {entry: entry.when for entry in self.entries if entry.when}
        self._by_condition = where_conditions_hold(entries, suite, ops)

    def concerning(self, case: Entry | Case, mode: str, outcome: Outcome) -> list[KnownFailure]:
        """The entries that speak of this case and mode, in the file's order."""
        if self._last is None or self._last[0] != case.id:
            self._last = case.id, set(self._by_id.matching(case.id))
        ops = _operators(case.op, outcome)
        others = [self._by_op.get(op, ()) for op in ("", *ops)]
        others += [self._by_condition.get((case.id, op), ()) for op in ops]
        found = [e for e in self._last[1].union(*others) if e.concerns(case.op, mode, outcome)]
        return sorted(found, key=lambda entry: (entry.place.line, entry.place.column))


def read_known_failures(path: Path) -> KnownFailures:
    entries = tuple(map(_entry, read_document(path).items()))
    return KnownFailures(path, entries, hashlib.sha256(path.read_bytes()).hexdigest())


def _entry(item: Item) -> KnownFailure:
    keys = item.mapping(("reason", "source", *_SELECTORS, "when", *_LIMITS), required=("reason",))
    if "when" in keys and "op" not in keys:
        keys["when"].key.fail("the names in a condition depend on the operator; add the key op")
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
    ops, ids = words("op"), frozenset(each.text() for each in values("id"))
    return KnownFailure(
        reason=reason,
        source=source,
        place=item.place,
        ops=ops,
        ids=ids,
        modes=modes,
        data=words("data"),
        symptoms=frozenset(symptoms),
        most=Extent(*_within(keys.get("within")), *spans),
        when=When(ops, ids, keys["when"]) if values("when") else None,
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


def _hold(allowed: Sequence[Span], found: Sequence[Span]) -> bool:
    return not allowed or (
        bool(found) and all(any(limit.holds(span) for limit in allowed) for span in found)
    )


def _allows(values: frozenset[str], value: str) -> bool:
    return not values or value in values
