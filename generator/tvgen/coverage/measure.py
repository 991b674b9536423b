"""Reads a suite, operator by operator, and says what each leaves uncovered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tvcore.cli.progress import progress
from tvcore.errors import UserError, count, unknown
from tvcore.model.case import GRAPH
from tvcore.model.node import Node
from tvcore.suite.reader import Part, Suite
from tvgen.coverage.goals import Goals
from tvgen.coverage.shapes import shape_goals
from tvgen.coverage.values import Values
from tvgen.plan.choices import DEFAULT_TILES


@dataclass(frozen=True)
class Coverage:
    op: str
    cases: int
    rules: tuple[str, ...]
    goals: Goals


def measure(suite: Suite, ops: Sequence[str]) -> list[Coverage]:
    """Graphs are left out: their operators are measured on their own."""
    parts: dict[str, list[Part]] = {}
    for part in suite.parts:
        if part.op != GRAPH:
            parts.setdefault(part.op, []).append(part)
    for op in ops:
        if op not in parts:
            raise UserError(f"--op: {unknown('operator', op, parts)}")
    parts = {op: own for op, own in parts.items() if not ops or op in ops}
    suite.verify(part for own in parts.values() for part in own)
    found = []
    with progress("measuring", len(parts)) as advance:
        for op, own in parts.items():
            found.append(_operator(suite, op, own))
            advance(1)
    return found


def _operator(suite: Suite, op: str, parts: Sequence[Part]) -> Coverage:
    goals, nodes, rules = Goals(), [], set()
    tiles = suite.tiles or DEFAULT_TILES
    values = Values(goals, max(tiles), 16 if suite.tier == "full" else 8)
    for part in parts:
        for case in map(suite.read(part).case, range(part.cases)):
            if case.rule:
                rules.add(case.rule)
            elif isinstance(case.subject, Node):
                nodes.append(case.subject)
                values.add(case, case.subject)
    values.finish()
    shape_goals(goals, nodes, tiles)
    return Coverage(op, len(nodes), tuple(sorted(rules)), goals)


def report(found: Sequence[Coverage]) -> Iterator[str]:
    for each in found:
        yield (
            f"{each.op}: {each.goals.met} of {each.goals.total} goals "
            f"in {count(each.cases, 'case')}; "
            f"rules broken: {', '.join(each.rules) or 'none'}"
        )
        subjects: dict[str, list[str]] = {}
        for subject, missing in each.goals.gaps():
            subjects.setdefault(", ".join(missing), []).append(subject)
        for gaps, alike in subjects.items():
            yield f"  {'; '.join(alike)}\n    lacks {gaps}"
    met, total = sum(each.goals.met for each in found), sum(each.goals.total for each in found)
    yield f"covered: {met:,} of {total:,} goals. A gap may be one that the operator's rules demand."
