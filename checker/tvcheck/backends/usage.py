"""Finds the user's kernels under which nothing in a suite would run, and says why."""

import math
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from tvcheck.backends.cpu.registry import OPERATORS
from tvcore import Graph, Node
from tvcore.errors import UserError, printable, unknown
from tvcore.model.case import GRAPH, Case
from tvcore.model.interpreter import STRUCTURAL
from tvcore.suite.reader import Part, Suite
from tvcore.userfiles.comparisons import Comparisons
from tvcore.userfiles.node_expression import Names, NodeExpression
from tvcore.userfiles.node_names import node_names
from tvcore.userfiles.takes import Takes

# The hurdles between a node and a launch, in order. Each condition of `when` is one.
_TYPES, _WHEN, _ERROR, _SHADOWED, _EMPTY, _LAUNCH = range(6)


class Usage:
    """What one kernel has met so far. `others` are its expressions besides its conditions."""

    def __init__(self, takes: Takes, others: Iterable[NodeExpression] = ()) -> None:
        self.takes = takes
        self.label = takes.name
        self.comparisons = Comparisons((*takes.when, *others), takes.ops)
        self.launched_ops: set[str] = set()
        # The types that it lists and has not been launched on, each with its operand's name.
        self.untried_types = [(name, t) for name, types in takes.types.items() for t in types]
        # For each operator, the last hurdle at which a node has fallen, and the words for it.
        self.obstacles: dict[str, tuple[tuple[int, int], str]] = {}

    def stopped(self, op: str, hurdle: int, reason: str, condition: int = 0) -> None:
        if op not in self.obstacles or (hurdle, condition) > self.obstacles[op][0]:
            self.obstacles[op] = (hurdle, condition), reason

    @property
    def has_doubts(self) -> bool:
        """Whether more nodes could change `remaining_doubts`."""
        return False

    def why_not_launched(self, node: Node, inplace: Sequence[int]) -> str:
        """Why the kernel cannot be called on a node that it takes. Empty if it can."""
        return ""

    def note_taker(self, node: Node, taker: "Usage") -> None:
        """Called for each node that the kernel would take, with the kernel that gets it."""

    def remaining_doubts(self) -> Iterator[str]:
        return iter(())


def unused_kernels(usages: Sequence[Usage], suite: Suite) -> list[str]:
    """Return a sentence for each kernel, or part of one, that the whole suite leaves unchecked."""
    survey = _Survey(usages, suite)
    survey.read()
    return [
        printable(f"{usage.label} {complaint}")
        for usage in usages
        for complaint in survey.complaints(usage)
    ]


class _Survey:
    """Offers the suite's nodes to the kernels, for as long as one of them is in doubt."""

    def __init__(self, usages: Sequence[Usage], suite: Suite) -> None:
        self._suite = suite
        self._suite_ops = {part.op for part in suite.parts} - {GRAPH}
        self._damaged_ops: set[str] = set()
        self.usages = usages

    def read(self) -> None:
        # Graphs come last, since nodes by themselves settle most doubts.
        for part in sorted(self._suite.parts, key=lambda part: part.op == GRAPH):
            try:
                for case in self._cases(part):
                    self._offer(case)
            except (UserError, OSError):  # The run stops at the damage, if it selects this part.
                self._damaged_ops.add(part.op)

    def complaints(self, usage: Usage) -> Iterator[str]:
        ops = usage.takes.ops
        if self._damaged_ops.intersection(ops):
            return
        if not usage.launched_ops:
            reasons = [self._reason(usage, op) for op in ops]
            reasons += [f"also, {slip}" for slip in _slips(usage)]
            yield f"never runs: {'; '.join(dict.fromkeys(reasons))}"
            return
        for op in ops:
            if not self._is_launched(op):
                yield f"never runs for {op}: {self._reason(usage, op)}"
        if types := ", ".join(dict.fromkeys(type for _, type in usage.untried_types)):
            yield (
                f"never runs on {types}: no {' or '.join(ops)} case of that type reaches it; "
                "correct `types` or `when`, or build a suite with such a case"
            )
        for slip in _slips(usage):
            yield f"is not checked as meant: {slip}"
        yield from usage.remaining_doubts()

    def _cases(self, part: Part) -> Iterator[Case]:
        if not self._is_in_doubt(part.op):
            return
        self._suite.verify([part])
        reader = self._suite.read(part)
        runnable = STRUCTURAL.union(*(usage.takes.ops for usage in self.usages))
        for index in range(part.cases):
            record = reader.record(index)
            if "rule" not in record and runnable.issuperset(record.get("ops", ())):
                yield reader.case(index)
                if not self._is_in_doubt(part.op):
                    return

    def _is_in_doubt(self, op: str) -> bool:
        """Whether more cases of this operator could change what is said of a kernel."""
        if op == GRAPH:
            ops = {op for usage in self.usages for op in usage.takes.ops}
            return any(map(self._is_in_doubt, ops - {GRAPH}))
        return any(
            not (usage.launched_ops and self._is_launched(op))
            or usage.comparisons.is_in_doubt
            or usage.untried_types
            or usage.has_doubts
            for usage in self.usages
            if op in usage.takes.ops
        )

    def _is_launched(self, op: str) -> bool:
        return any(op in usage.launched_ops for usage in self.usages)

    def _offer(self, case: Case) -> None:
        subject = case.subject
        nodes = subject.nodes() if isinstance(subject, Graph) else [subject]
        takers = {node: self._taker(node) for node in nodes if node.op not in STRUCTURAL}
        if not all(takers.values()):  # A graph runs only if all its nodes do.
            return
        for node, usage in takers.items():
            assert usage
            _note_launch(usage, node, case.inplace)

    def _taker(self, node: Node) -> Usage | None:
        """Return the first kernel that takes the node, and note what stops each other one."""
        names, taker = node_names(node), None
        for usage in self.usages:
            if node.op not in usage.takes.ops:
                continue
            usage.comparisons.see(names)
            if not _accepts(usage, node, names):
                continue
            if taker:
                reason = (
                    f"{taker.label} comes first and takes its {node.op} nodes; "
                    "put this kernel before that one, or narrow that one's `when`"
                )
                usage.stopped(node.op, _SHADOWED, reason)
            taker = taker or usage
            usage.note_taker(node, taker)
        return taker

    def _reason(self, usage: Usage, op: str) -> str:
        if op in self._suite_ops:
            default = f"the suite has no valid case of {op}; build a larger tier"
            return usage.obstacles[op][1] if op in usage.obstacles else default
        if op in OPERATORS:
            return f"the suite has no {op}; build one that has, as with: tvgen build --op {op}"
        if close := get_close_matches(op, {*OPERATORS, *self._suite_ops}, n=1):
            return unknown("operator", op, close)
        return f'unknown operator "{op}"; correct it, or build the suite with its spec'


def _accepts(usage: Usage, node: Node, names: Names) -> bool:
    """Whether the kernel would take the node. If not, note why."""
    takes, op = usage.takes, node.op
    try:
        if not takes.has_types(node):
            reason = f"no {op} case has its types; correct `types`, or build a suite that has them"
            usage.stopped(op, _TYPES, reason)
        elif condition := takes.unmet_condition(names):
            index = takes.when.index(condition)
            among = "its types" + (" and earlier conditions" if index else "")
            reason = (
                f'"{condition.text}" holds for no {op} case that fits {among}; '
                "correct `when`, or build a suite with such a case"
            )
            usage.stopped(op, _WHEN, reason, index)
        else:
            return True
    except UserError as error:  # The run stops at this mistake, if it selects this node.
        usage.stopped(op, _ERROR, str(error))
    return False


def _note_launch(usage: Usage, node: Node, inplace: Sequence[int]) -> None:
    """Note whether the kernel is launched on a node that it takes."""
    if not any(math.prod(output.shape) for output in node.outputs):
        reason = f"it takes only {node.op} cases with empty outputs; correct `when`"
        usage.stopped(node.op, _EMPTY, reason)
    elif reason := usage.why_not_launched(node, inplace):
        usage.stopped(node.op, _LAUNCH, reason)
    else:
        usage.launched_ops.add(node.op)
        tried = usage.takes.listed_types(node)
        usage.untried_types = [pair for pair in usage.untried_types if pair not in tried]


def _slips(usage: Usage) -> Iterator[str]:
    """Yield the kernel's comparisons that are always true or always false."""
    for expression, problem in usage.comparisons.slips():
        yield f'in "{expression.text}", {problem}'
