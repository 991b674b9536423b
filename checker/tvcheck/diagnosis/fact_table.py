"""One operator's cases, and the terms that tell some of them from others.

A set of cases is an int with a bit for each, so that trying a term costs one `&`.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import chain
from operator import and_, or_

import numpy as np

from tvcheck.diagnosis.costs import term_cost
from tvcheck.diagnosis.terms import PADDED, TAIL, TESTS, Condition, Facts, Term, Value
from tvcore.model.types import Array

_POWERS = tuple(2**power for power in range(4, 32))
_LIMITS = (0, 1, 2, 4, 8, 3, 5, 6, 7, *_POWERS)
_FEW_VALUES, _NARROW = 20, 64
_WIDTH_TESTS, _VECTOR_BYTES = ("<", ">=", "multiple of", "not a multiple of", TAIL), (4, 16, 32, 64)
_EXTREMES = ("min(", "max(")


class FactTable:
    def __init__(self, rows: Sequence[Facts], tiles: Sequence[int]) -> None:
        self.size, self.all = len(rows), (1 << len(rows)) - 1
        self._tiles = tuple(dict.fromkeys((*tiles, 2, 32, 64)))
        self._masks: dict[Term, int] = {}
        cells: defaultdict[str, list[Value | None]] = defaultdict(lambda: [None] * self.size)
        for index, row in enumerate(rows):
            for name, value in row.items():
                cells[name][index] = value
        self._columns = {name: _column(values) for name, values in cells.items()}

    def mask(self, term: Term) -> int:
        """Return the set of cases for which a term is true."""
        if term not in self._masks:
            self._masks[term] = self._evaluate(term)
        return self._masks[term]

    def where(self, condition: Condition) -> int:
        return reduce(or_, (reduce(and_, map(self.mask, clause), self.all) for clause in condition))

    @cached_property
    def terms(self) -> dict[int, list[Term]]:
        """Map each proper subset of the cases to the terms that select it, the cheapest first."""
        found: dict[int, list[Term]] = {}
        for term in sorted(chain.from_iterable(map(self._terms, self._columns)), key=term_cost):
            if 0 < (mask := self.mask(term)) < self.all:
                found.setdefault(mask, []).append(term)
        return found

    def supersets(self, cases: int) -> list[int]:
        """Return the keys of `terms` that include all the given cases."""
        masks, absent = self._packed
        return [masks[i] for i in np.flatnonzero(~(absent & self._words(cases)).any(1)).tolist()]

    @cached_property
    def _packed(self) -> tuple[list[int], Array]:
        words = [self._words(self.all ^ mask) for mask in self.terms]
        return list(self.terms), np.array(words, np.uint64).reshape(-1, self.size // 64 + 1)

    def _words(self, cases: int) -> Array:
        return np.frombuffer(cases.to_bytes(8 * (self.size // 64 + 1), "little"), np.uint64)

    def _evaluate(self, term: Term) -> int:
        if term.fact not in self._columns:
            return 0
        column, known, value_type = self._columns[term.fact]
        if (value_type is str) != isinstance(term.value, str):
            return 0
        true = known & TESTS[term.test](column, term.value)
        return int.from_bytes(np.packbits(true, bitorder="little").tobytes(), "little")

    def _terms(self, name: str) -> Iterator[Term]:
        column, known, value_type = self._columns[name]
        if value_type is bool:
            yield from (Term(name, "==", value) for value in (True, False))
            return
        values = sorted(value for value in set(column[known].tolist()) if value == value)
        if value_type is str:
            yield from (Term(name, test, value) for test in ("==", "!=") for value in values)
            return
        if " - " in name:
            yield from (Term(name, test, 0) for test in ("==", "!=", ">", "<", ">=", "<="))
            yield Term(name, ">", 1)
            return
        if not values:
            return
        if name.startswith("all("):
            yield from (Term(name, "==", int(value)) for value in values)
            return
        if name.endswith("bytes"):  # Vectors have a width in bytes.
            yield from (Term(name, test, width) for test in _WIDTH_TESTS for width in _VECTOR_BYTES)
            return
        few = len(values) <= _FEW_VALUES
        # A setting such as a shift may matter at any of its values. A size seldom does.
        is_narrow = few or ("." not in name and values[-1] - values[0] <= _NARROW)
        for limit in dict.fromkeys(
            (*_LIMITS, *(values if value_type is int and is_narrow else ()))
        ):
            if values[0] <= limit <= values[-1]:
                tests = (">", "<=", ">=", "<") if limit == 0 or limit >= 4 else (">", "<=")
                yield from (Term(name, test, int(limit)) for test in tests)
        ends = () if "." in name or name.isupper() else (values[0], values[-1])
        for value in values:
            if math.isfinite(value) and (few or 0 <= value <= 4 or value in ends):
                plain = int(value) if value % 1 == 0 else value
                yield Term(name, "==", plain)
                if abs(value) <= 128 or "." not in name:
                    yield Term(name, "!=", plain)
        is_tiled = not name.endswith(("rank", "bits", "_zp", "axes")) and name[:4] not in _EXTREMES
        if value_type is int and values[-1] > 2 and is_tiled:
            for tile in self._tiles:
                yield from (Term(name, test, tile) for test in TESTS if "multiple" in test)
            if values[-1] > 16:
                yield Term(name, PADDED, 2)


def _column(values: Sequence[Value | None]) -> tuple[Array, Array, type]:
    """Return a fact's values, a mask of the cases that have it, and its widest Python type."""
    types, column = set(map(type, values)), np.array(values, object)
    widest = next(option for option in (str, float, int, bool) if option in types)
    if widest is str:
        return column, np.array([type(value) is str for value in values]), widest
    known = np.not_equal(column, np.array(None))
    return np.where(known, column, 0).astype(np.float64), known, widest
