"""One operator's cases, and the terms that tell some of them from others.

A set of cases is an int with a bit for each, so that trying a term costs one `&`.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property, reduce
from itertools import chain
from operator import and_, or_

import numpy as np

from tvcheck.diagnosis.costs import term_cost
from tvcheck.diagnosis.terms import PADDED, TAIL, TESTS, UNPADDED, Condition, Facts, Term, Value
from tvcore.model.types import Array

_POWERS = tuple(2**power for power in range(4, 32))
_LIMITS = (0, 1, 2, 4, 8, 3, 5, 6, 7, *_POWERS)
_FEW_VALUES, _NARROW = 20, 64
_WIDTH_TESTS, _VECTOR_BYTES = ("<", ">=", "multiple of", "not a multiple of", TAIL), (4, 16, 32, 64)
_UNTILED = ("rank", "bits", "_zp", "axes", "inputs", "shift")
_EXTREMES = ("min(", "max(")
_WIDEST_FIRST = (str, float, int, bool)

# A fact's values, a mask of the cases that have it, and its widest Python type.
_Column = tuple[Array, Array, type]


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

    def extended(self, rows: Sequence[Facts]) -> "FactTable":
        """Return a table with these cases after its own."""
        more, whole = FactTable(rows, self._tiles), FactTable([{}] * (self.size + len(rows)), ())
        whole._tiles = self._tiles
        for name in self._columns | more._columns:
            whole._columns[name] = _joined([table._column_of(name) for table in (self, more)])
        return whole

    def offering(self, terms: Iterable[Term]) -> "FactTable":
        """Return the same table, with these among its `terms`."""
        found = dict(self.terms)
        for term in terms:
            if 0 < (mask := self.mask(term)) < self.all:
                found[mask] = sorted([*found.get(mask, ()), term], key=term_cost)
        table = copy(self)
        vars(table).pop("_packed", None)
        table.terms = dict(sorted(found.items(), key=lambda item: term_cost(item[1][0])))
        return table

    def whole_numbers(self, cases: int) -> Iterator[tuple[str, Array]]:
        """Yield each fact that is a whole number in all these cases, with its values there."""
        rows = np.unpackbits(self._words(cases).view(np.uint8), bitorder="little")[: self.size] > 0
        for name, (column, known, value_type) in self._columns.items():
            if value_type is int and known[rows].all():
                yield name, column[rows]

    def mask(self, term: Term) -> int:
        """Return the set of cases for which a term is true."""
        if term not in self._masks:
            self._masks[term] = self._evaluate(term)
        return self._masks[term]

    def where(self, condition: Condition) -> int:
        clauses = (reduce(and_, map(self.mask, clause), self.all) for clause in condition)
        return reduce(or_, clauses, 0)

    @cached_property
    def terms(self) -> dict[int, list[Term]]:
        """Map each proper subset of the cases to the terms that select it, the cheapest first."""
        found: dict[int, list[Term]] = {}
        pairs = chain.from_iterable(map(self._masked_terms, self._columns))
        for term, mask in sorted(pairs, key=lambda pair: term_cost(pair[0])):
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

    def _column_of(self, name: str) -> _Column:
        return self._columns.get(name) or (np.zeros(self.size), np.zeros(self.size, bool), bool)

    def _masked_terms(self, name: str) -> Iterator[tuple[Term, int]]:
        """Yield a fact's terms that select a proper subset. Each distinct value is tested once."""
        column, known, value_type = self._columns[name]
        if value_type is str:
            column = np.where(known, column, "").astype(str)
        distinct, places = np.unique(column, return_inverse=True)
        if (len(distinct) == 1 and known.all()) or not (terms := list(self._terms(name))):
            return
        true = np.array([TESTS[term.test](distinct, term.value) for term in terms])
        rows = np.packbits(true[:, places] & known, axis=1, bitorder="little")
        for term, row in zip(terms, rows, strict=True):
            if 0 < (mask := int.from_bytes(row.tobytes(), "little")) < self.all:
                yield term, mask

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
        # A setting such as a scale or an epsilon has no round values to go by.
        for value in values[1:] if value_type is float and few else ():
            if math.isfinite(value) and value not in _LIMITS:
                yield from (Term(name, test, value) for test in (">=", "<"))
        ends = () if "." in name or name.isupper() else (values[0], values[-1])
        for value in values:
            if math.isfinite(value) and (few or 0 <= value <= 4 or value in ends):
                plain = int(value) if value % 1 == 0 else value
                yield Term(name, "==", plain)
                if abs(value) <= 128 or "." not in name:
                    yield Term(name, "!=", plain)
        is_tiled = not name.endswith(_UNTILED) and name[:4] not in _EXTREMES
        if value_type is int and values[-1] > 2 and is_tiled:
            for tile in self._tiles:
                yield from (Term(name, test, tile) for test in TESTS if "multiple" in test)
            if values[-1] > 16:
                yield from (Term(name, test, 2) for test in (PADDED, UNPADDED))


def _column(values: Sequence[Value | None]) -> _Column:
    types, column = set(map(type, values)), np.array(values, object)
    widest = next(option for option in _WIDEST_FIRST if option in types)
    if widest is str:
        return column, np.array([type(value) is str for value in values]), widest
    known = np.not_equal(column, np.array(None))
    return np.where(known, column, 0).astype(np.float64), known, widest


def _joined(columns: Sequence[_Column]) -> _Column:
    widest = min((column[2] for column in columns), key=_WIDEST_FIRST.index)
    known = [has & ((own is str) == (widest is str)) for _, has, own in columns]
    return np.concatenate([column[0] for column in columns]), np.concatenate(known), widest
