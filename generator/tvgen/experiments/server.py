"""What the checker can ask. It knows cases by their numbers, and reads them from parts on disk."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from tvcore.errors import UserError
from tvcore.model.case import Case
from tvcore.model.node import Graph
from tvcore.suite.reader import Suite
from tvcore.suite.writer import write_part
from tvgen.experiments.data import with_data
from tvgen.experiments.neighbours import neighbours
from tvgen.experiments.points import Changes, Point, outline, point_of
from tvgen.experiments.specs import SuiteSpecs
from tvgen.plan.choices import DEFAULT_TILES, Settings
from tvgen.plan.planner import LARGE
from tvgen.spec.model import ROW

Answer = dict[str, Any]

# A case may be this many times as large and as slow as the one it comes from, or else modest.
_GROWTH, _MODEST_WORK = 3, 1 << 21


class Server:
    """Writes parts to `folder`, for the suite in `suite`. `SuiteSpecs` says what is trusted."""

    def __init__(self, suite: str, folder: str, precisions: list[str], is_trusted: bool) -> None:
        self._suite, self._folder = Suite.open(Path(suite)), Path(folder)
        tiles, seed = self._suite.tiles or DEFAULT_TILES, self._suite.seed
        self._settings = Settings(tiles=tiles, seed=seed, precisions=(*precisions,), hints=False)
        self._specs = cache(lambda *named: SuiteSpecs(self._suite, named, is_trusted))
        self._points: list[Point] = []

    def find(self, address: Sequence[int], data: str, named: Sequence[str]) -> Answer:
        """Describe a case of the suite. Of several specs, prefer one that has the data set."""
        case = self._suite.read(self._suite.parts[address[0]]).case(address[1], with_data=False)
        name = case.subject.name if isinstance(case.subject, Graph) else case.op
        sources = self._specs(*map(Path, named))
        specs = sources.of(case.op, name)
        for spec in sorted(specs, key=lambda s: not any(data.startswith(r.name) for r in s.data)):
            if point := point_of(case, spec, self._settings, sources.catalog(spec)):
                return self._described([({}, point)], point)
        raise UserError("its spec does not give the failing case again")

    def around(self, number: int) -> Answer:
        """Describe the cases near one."""
        return self._described(neighbours(self._points[number]), self._points[number])

    def move(self, number: int, changes: Sequence[Changes]) -> Answer:
        """Describe the case after each of these changes to its sizes."""
        start, moved = self._points[number], []
        for sizes in changes:
            with suppress(UserError):
                point = start.moved(sizes)
                moved += [(sizes, point)] * (sizes.items() <= point.sizes.items())
        return self._described(moved, start)

    def build(self, orders: Sequence[Sequence[int]], data: Sequence[str]) -> Answer:
        """Give cases their data. An order is a number, a first draw, and a count of sets."""
        cases, about = [], []
        for number, first, count in orders:
            drafted = self._points[number].draft
            assert drafted
            with suppress(UserError):  # The spec's limits may not allow for these sizes.
                case, has_data = with_data(drafted, self._settings, data, first, count)
                if case:
                    cases.append(case)
                    about.append({"number": number, "has_data": has_data})
        return self._written(cases, about)

    def _described(self, points: Iterable[tuple[Changes, Point]], start: Point) -> Answer:
        """Number the points that give new and valid nodes, and write those without data."""
        assert start.draft
        most_elements = max(LARGE, _GROWTH * start.draft.planned.elements)
        most_work = max(_MODEST_WORK, _GROWTH * start.choices.work(start.row))
        cases, about, seen = [], [], {outline(start.draft.case.subject)}
        for changes, point in points:
            with suppress(UserError):
                elements, work = point.choices.elements(point.row), point.choices.work(point.row)
                if elements > most_elements or work > most_work or not point.draft:
                    continue
                if (node := outline(point.draft.case.subject)) in seen and point is not start:
                    continue
                seen.add(node)
                cases.append(point.draft.case)
                found = {"number": len(self._points), "elements": elements, "sizes": point.sizes}
                about.append(found | {"changed": [_variable(point, name) for name in changes]})
                self._points.append(point)
        return self._written(cases, about)

    def _written(self, cases: Sequence[Case], about: Sequence[Answer]) -> Answer:
        part = asdict(write_part(self._folder, cases[0].op, cases)) if cases else None
        return {"part": part, "cases": about}


def _variable(point: Point, name: str) -> str:
    """What a person calls a factor."""
    if "#" not in name:
        return "type" if name == ROW else name
    return "broadcasting" if point.spec.space.factors[name].shrinks else name.partition("#")[0]
