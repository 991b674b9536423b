"""One operator's evidence: the cases of the run, and after them the candidates for experiments."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from tvcheck.diagnosis.data_sets import lacking_by_chance
from tvcheck.diagnosis.experiments.generator import Candidate
from tvcheck.diagnosis.experiments.lab import Finding
from tvcheck.diagnosis.fact_table import FactTable
from tvcheck.diagnosis.search import Sample
from tvcheck.diagnosis.terms import TAIL, TESTS, Condition, Term

# Widths that are too rare to look for in a run alone.
_RARE_WIDTHS = (3, 6, 12, 24, 48, 128, 256, 512, 1024, 2048, 4096)
_OF_BLOCKS = ("not a multiple of", TAIL, "multiple of", "one above a multiple of")


class Evidence:
    """Sets of cases are masks on `table`. No candidate that meets `barred` is tried."""

    def __init__(self, run: Sample, barred: Sequence[Condition]) -> None:
        self._run, self._barred = run, barred
        self.candidates: list[Candidate] = []
        # Of the candidates alone.
        self.failing = self.tried = self._passed = self._lacking = 0
        self._rows: dict[str, int] = {}
        self._plain = self._table = run.table
        self._offered: dict[Term, None] = {}

    @property
    def first_row(self) -> int:
        return self._run.table.size

    @property
    def table(self) -> FactTable:
        if waiting := self.candidates[self._plain.size - self.first_row :]:
            self._plain = self._plain.extended([candidate.facts for candidate in waiting])
            self._table = self._plain.offering(self._offered)
        return self._table

    @property
    def passing(self) -> int:
        if not (lacking := self._passed & self._lacking):
            return self._passed
        having = self.failing | self._passed & ~lacking
        return self._passed & ~lacking_by_chance(self.table, having)

    @property
    def sample(self) -> Sample:
        run = self._run
        return Sample(self.table, run.failing | self.failing, run.passing | self.passing)

    @property
    def untried(self) -> int:
        return ((1 << len(self.candidates)) - 1) << self.first_row & ~self.tried

    def is_barred(self, candidate: Candidate) -> bool:
        clauses = (clause for condition in self._barred for clause in condition)
        return any(all(term.holds(candidate.facts) for term in clause) for clause in clauses)

    def add(self, candidates: Iterable[Candidate]) -> None:
        for candidate in candidates:
            if candidate.case.id not in self._rows and not self.is_barred(candidate):
                self._rows[candidate.case.id] = self.first_row + len(self.candidates)
                self.candidates.append(candidate)

    def record(self, candidates: Iterable[Candidate], found: Mapping[int, Finding]) -> None:
        for candidate in candidates:
            if candidate.number in found:
                self.add([candidate])
                bit, finding = self.mask_of([candidate]), found[candidate.number]
                self.tried |= bit
                self.failing |= bit * (finding is Finding.FAILS)
                self._lacking |= bit * (finding is Finding.LACKS_DATA)
                self._passed = (self._passed | bit * finding.is_pass) & ~self.failing

    def mask_of(self, candidates: Iterable[Candidate]) -> int:
        ids = {candidate.case.id for candidate in candidates} & self._rows.keys()
        return sum(1 << self._rows[id] for id in ids)

    def select(self, cases: int) -> list[Candidate]:
        cases >>= self.first_row
        return [candidate for at, candidate in enumerate(self.candidates) if cases >> at & 1]

    def offer_close_terms(self, condition: Condition) -> None:
        """Let the search use terms that fit the failures closely, if experiments call for them."""
        table, failing, _ = self.sample
        # The passes that no term explains, and those that only a limit does.
        unlimited = tuple(tuple(t for t in clause if not t.is_limit) for clause in condition)
        passes, new = self.passing & table.where(unlimited), []
        for fact, values in table.whole_numbers(failing) if passes else ():
            close = _close_terms(fact, set(map(int, values))) if " - " not in fact else ()
            new += [t for t in close if t not in self._offered and passes & ~table.mask(t)]
        if new:
            self._offered |= dict.fromkeys(new)
            self._table = table.offering(new)


def _close_terms(fact: str, values: set[int]) -> Iterator[Term]:
    """Yield terms that are true of all these values."""
    low, high = min(values), max(values)
    if low > 2:
        yield from (Term(fact, ">", low - 1), Term(fact, ">=", low))
    if high > 2:
        yield from (Term(fact, "<=", high), Term(fact, "<", high + 1))
    if low == high:
        yield Term(fact, "==", low)
    for width in _RARE_WIDTHS if low > 0 else ():
        tests = _OF_BLOCKS if width.bit_count() == 1 else _OF_BLOCKS[:2]
        for test in tests if width <= high else ():
            if all(TESTS[test](value, width) for value in values):
                yield Term(fact, test, width)
