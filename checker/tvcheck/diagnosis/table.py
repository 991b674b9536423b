"""One operator's cases, and the terms that tell some of them from others.

A set of cases is an int with a bit for each, so that trying a term costs one `&`.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, reduce
from operator import and_, or_

import numpy as np

from tvcheck.diagnosis.facts import Facts
from tvcheck.diagnosis.terms import TESTS, Condition, Term
from tvcore.types import Array

_POWERS = tuple(2**power for power in range(4, 32))
_LIMITS = (0, 1, 2, 4, 8, 3, 5, 6, 7, *_POWERS)
_FEW_VALUES = 20


class Table:
    def __init__(self, rows: Sequence[Facts], tiles: Sequence[int]) -> None:
        self.size, self.all = len(rows), (1 << len(rows)) - 1
        self._tiles = tuple(dict.fromkeys((*tiles, 2, 32, 64)))
        self._masks: dict[Term, int] = {}
        self._columns: dict[str, tuple[Array, Array, type]] = {}
        for name in dict.fromkeys(name for row in rows for name in row):
            found = [row.get(name) for row in rows]
            kinds = set(map(type, found))
            kind = next(each for each in (str, float, int, bool) if each in kinds)
            known = [each is not None and (kind is str) == isinstance(each, str) for each in found]
            column = np.array(found, object if kind is str else np.float64)
            self._columns[name] = column, np.array(known), kind

    def mask(self, term: Term) -> int:
        """The cases of which the term is true."""
        if term not in self._masks:
            self._masks[term] = self._evaluate(term)
        return self._masks[term]

    def where(self, condition: Condition) -> int:
        return reduce(or_, (reduce(and_, map(self.mask, each), self.all) for each in condition))

    @cached_property
    def terms(self) -> dict[Term, int]:
        """The simplest first, and none that is true of all cases or of none."""
        found = sorted((term for name in self._columns for term in self._terms(name)), key=price)
        return {term: mask for term in found if 0 < (mask := self.mask(term)) < self.all}

    def _evaluate(self, term: Term) -> int:
        if term.fact not in self._columns:
            return 0
        column, known, kind = self._columns[term.fact]
        if (kind is str) != isinstance(term.value, str):
            return 0
        with np.errstate(invalid="ignore"):
            true = known & TESTS[term.test](column, term.value)
        return int.from_bytes(np.packbits(true, bitorder="little").tobytes(), "little")

    def _terms(self, name: str) -> Iterator[Term]:
        column, known, kind = self._columns[name]
        if kind is bool:
            yield from (Term(name, "==", value) for value in (True, False))
            return
        seen = sorted({each for each in column[known].tolist() if each == each})
        if kind is str:
            yield from (Term(name, test, value) for test in ("==", "!=") for value in seen)
            return
        if " - " in name:
            yield from (Term(name, test, 0) for test in ("==", "!=", ">", "<", ">=", "<="))
            return
        if not seen:
            return
        few = len(seen) <= _FEW_VALUES
        for limit in dict.fromkeys((*_LIMITS, *(seen if few and kind is int else ()))):
            if seen[0] <= limit <= seen[-1]:
                tests = (">", "<=", ">=", "<") if limit == 0 or limit >= 4 else (">", "<=")
                yield from (Term(name, test, int(limit)) for test in tests)
        for value in seen:
            if math.isfinite(value) and (few or 0 <= value <= 4 or value in (seen[0], seen[-1])):
                plain = int(value) if value % 1 == 0 else value
                yield from (Term(name, test, plain) for test in ("==", "!="))
        if kind is int and seen[-1] > 2 and not name.endswith(("rank", "bits", "_zp", "axes")):
            for tile in self._tiles:
                yield from (Term(name, test, tile) for test in TESTS if "multiple" in test)


def is_overflow(term: Term) -> bool:
    return term.test in (">", ">=") and term.value in (2**8, 2**15, 2**16)


@cache
def price(term: Term) -> float:
    """The bits of evidence that a term must earn. Those that chance offers often cost more."""
    fact, test, value = term
    if (fact, test) == ("rule", "=="):  # A missing check is the commonest fault in validation.
        return 2.0
    if isinstance(value, str | bool):
        return 5.0 + (test == "!=") + 2 * (" axis" in fact) + ("." in fact) / 2
    if fact.endswith(("rank", "bits")):
        return 6.5 + (test not in ("==", ">")) / 2
    derived = ("(" in fact) + fact.endswith(("rows", "axes")) + 2 * (" - " in fact)
    if is_overflow(term):
        return 6.0 + derived / 2 + (test == ">") / 4
    if "multiple" in test:
        oddness = 2.0 + 3 * (value > 16) + 2 * ("one" in test)
    elif value in (0, 1):
        oddness = (test in ("<=", ">=")) / 2
    else:
        is_round = value <= 4 or math.log2(value) % 1 == 0
        oddness = {">": 2, ">=": 2.5, "==": 3, "!=": 8}.get(test, 6) + 2 * (not is_round)
    return 6.0 + ("." in fact) + derived + oddness
