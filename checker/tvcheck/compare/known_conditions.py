"""The key `when` of a known failure.

Conditions are worked out once, from the suite, before anything runs. So a mistake stops the run
whatever fails, and workers, merges and resumed runs need only look a case up.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from tvcheck.compare.id_index import IdIndex
from tvcore.errors import UserError
from tvcore.model.case import GRAPH, Case
from tvcore.model.interpreter import STRUCTURAL
from tvcore.model.node import Graph
from tvcore.suite.reader import Suite
from tvcore.userfiles.comparisons import Comparisons
from tvcore.userfiles.document import Item
from tvcore.userfiles.expression import with_tuples
from tvcore.userfiles.node_expression import Names, NodeExpression, node_language, read_conditions
from tvcore.userfiles.node_names import OPERAND_FIELDS, node_names

T = TypeVar("T")

_LANGUAGE = node_language("condition", "docs/pipelines.md", OPERAND_FIELDS)


@dataclass(frozen=True)
class When:
    """Conditions on the cases of `ops` and `ids`. They stay text, to pass between processes."""

    ops: frozenset[str]
    ids: frozenset[str]
    item: Item

    def __post_init__(self) -> None:
        self.compiled()

    def compiled(self) -> list[NodeExpression]:
        return read_conditions(self.item, _LANGUAGE)


def where_conditions_hold(
    entries: Mapping[T, When], suite: Suite, ops: Collection[str]
) -> dict[tuple[str, str], list[T]]:
    """By a case's id and an operator in it, return the entries whose conditions hold."""
    conditions = {entry: when.compiled() for entry, when in entries.items()}
    by_id = IdIndex({entry: when.ids for entry, when in entries.items()})
    by_op: dict[str, set[T]] = {op: set() for when in entries.values() for op in when.ops}
    for entry, when in entries.items():
        for op in () if when.ids else when.ops:
            by_op[op].add(entry)
    found: dict[tuple[str, str], list[T]] = {}
    comparisons = {entry: Comparisons(conditions[entry], entries[entry].ops) for entry in entries}
    for case in _valid_cases(suite, by_op.keys(), ops):
        with_id = set(by_id.matching(case.id))
        parameters = case.params.keys() - getattr(case.subject, "attrs", {}).keys()
        for op, nodes in _names_by_operator(case).items():
            concerned = {e for e in with_id if op in entries[e].ops}.union(by_op.get(op, ()))
            holds = NodeExpression.holds if op == case.op.lower() else _holds_in_graph
            # In the file's order, so that the first mistake is the one reported.
            for entry in sorted(concerned, key=lambda entry: entries[entry].item.place.line):
                comparisons[entry].see(nodes[0], parameters)
                if all(holds(each, names) for names in nodes for each in conditions[entry]):
                    found.setdefault((case.id, op), []).append(entry)
    for condition, problem in (slip for each in comparisons.values() for slip in each.slips()):
        condition.fail(problem)
    return found


def _valid_cases(suite: Suite, named: Collection[str], selected: Collection[str]) -> Iterator[Case]:
    """Yield the graphs and the cases of the `named` operators, without their data."""
    wanted = {*selected, *([] if STRUCTURAL.isdisjoint(selected) else [GRAPH])}
    parts = [part for part in suite.parts if named and part.op.lower() in (*named, GRAPH)]
    for part in parts:
        if not selected or part.op in wanted:
            suite.verify([part])
            reader = suite.read(part)
            cases = (reader.case(index, with_data=False) for index in range(part.cases))
            yield from (case for case in cases if not case.rule)


def _names_by_operator(case: Case) -> dict[str, list[Names]]:
    """A parameter comes before an attribute or operand of its name, since the id shows it."""
    params = {name: with_tuples(value) for name, value in case.params.items()}
    found: dict[str, list[Names]] = {case.op.lower(): [node_names(case.subject) | params]}
    for node in case.subject.nodes() if isinstance(case.subject, Graph) else ():
        found.setdefault(node.op.lower(), []).append(node_names(node))
    return found


def _holds_in_graph(condition: NodeExpression, names: Names) -> bool:
    """A graph's node has no parameters, so a condition that needs one does not hold there."""
    try:
        return condition.holds(names)
    except UserError:
        return False
