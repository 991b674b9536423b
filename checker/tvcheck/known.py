"""A vendor's known failures: the file that `--expect` names."""

import fnmatch
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from tvcheck.results import FAILED, Difference, Outcome
from tvcheck.selection import MODES, Entry
from tvcore.case import Case
from tvcore.document import Item, Place, read_document
from tvcore.errors import unknown

_SELECTORS = ("op", "id", "mode", "data", "status")


@dataclass(frozen=True, eq=False)
class KnownFailure:
    """An empty field allows any value."""

    reason: str
    # Where the behaviour is specified, if this is a stated difference and not a fault.
    source: str
    place: Place
    ops: frozenset[str]
    ids: frozenset[str]
    patterns: tuple[re.Pattern[str], ...]
    modes: frozenset[str]
    data: frozenset[str]
    statuses: frozenset[str]

    def concerns(self, entry: Entry | Case, mode: str, outcome: Outcome) -> bool:
        """Whether it speaks of this case and mode."""
        # A graph fails on behalf of its first wrong node.
        ops = entry.op.lower(), outcome.node.rpartition(" ")[2].lower()
        return (
            (not self.ops or not self.ops.isdisjoint(ops))
            and _allows(self.modes, mode)
            and (_allows(self.ids, entry.id) or any(p.match(entry.id) for p in self.patterns))
        )

    def excuses(self, entry: Entry | Case, mode: str, outcome: Outcome) -> bool:
        return (
            outcome.failed
            and _allows(self.statuses, outcome.status)
            and _allows(self.data, outcome.data.lower())
            and self.concerns(entry, mode, outcome)
        )


@dataclass(frozen=True)
class KnownFailures:
    path: Path
    entries: tuple[KnownFailure, ...]

    def mark(self, entry: Entry | Case, mode: str, outcome: Outcome) -> Outcome:
        """Add what the first entry that excuses it says. A stated difference needs none."""
        if not outcome.is_news:
            return outcome
        for each in self.entries:
            if each.excuses(entry, mode, outcome):
                if each.source:
                    return replace(outcome, difference=Difference(each.reason, each.source))
                return replace(outcome, known=each.reason)
        return outcome


def read_known_failures(path: Path) -> KnownFailures:
    return KnownFailures(path, tuple(map(_entry, read_document(path).items())))


def _entry(item: Item) -> KnownFailure:
    keys = item.mapping(("reason", "source", *_SELECTORS), required=("reason",))
    if keys.keys().isdisjoint(_SELECTORS):
        item.place.fail(f"this would excuse every failure; add one of {', '.join(_SELECTORS)}")

    def values(key: str) -> list[Item]:
        if key in keys and not keys[key].items():
            keys[key].key.fail("this has no value; give it one, or remove the line")
        return keys[key].items() if key in keys else []

    def words(key: str, known: Collection[str] | None = None) -> frozenset[str]:
        found = {w.strip(): each for each in values(key) for w in each.text().lower().split(",")}
        for word, each in found.items():
            if known is not None and word not in known:
                each.place.fail(unknown(key, word, known))
        return frozenset(found)

    ids = frozenset(each.text() for each in values("id"))
    return KnownFailure(
        reason=" ".join(keys["reason"].text().split()),
        source=" ".join(each.text() for each in values("source")),
        place=item.place,
        ops=words("op"),
        ids=ids,
        patterns=tuple(_pattern(each) for each in ids if "*" in each),
        modes=words("mode", MODES),
        data=words("data"),
        statuses=words("status", FAILED),
    )


def _pattern(text: str) -> re.Pattern[str]:
    """Only `*` is special."""
    return re.compile(fnmatch.translate(re.sub(r"[?\[]", r"[\g<0>]", text)))


def _allows(values: frozenset[str], value: str) -> bool:
    return not values or value in values
