"""Finds the recipes under which nothing in a suite would run, and says why."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np

from tvcheck.backends.cpu.registry import OPERATORS
from tvcheck.backends.opencl.user_kernels.recipes import Recipe
from tvcheck.backends.opencl.user_kernels.tensors import Base, Tensor, names_of
from tvcheck.backends.opencl.user_kernels.transfer import MIXED
from tvcore import Graph, Node
from tvcore.errors import UserError, printable, unknown
from tvcore.model.case import GRAPH, Case
from tvcore.model.interpreter import STRUCTURAL
from tvcore.model.types import TYPES, respelled
from tvcore.suite.reader import Part, Suite
from tvcore.userfiles.node_expression import Names, NodeExpression
from tvcore.userfiles.node_names import ENUMS

_NEAR = 0.8
# The hurdles between a node and a launch, in order. Each condition of `when` is one.
_TYPES, _WHEN, _ERROR, _SHADOWED, _EMPTY, _POINTERS = range(6)


@dataclass
class _Usage:
    """What one recipe has met so far."""

    recipe: Recipe
    # The words that it compares with, and that no node has had yet.
    unseen: dict[str, NodeExpression]
    # The values of enums that its operators' nodes have had.
    values: set[str] = field(default_factory=set)
    launched_ops: set[str] = field(default_factory=set)
    # For each operator, the last hurdle at which a node has fallen, and the words for it.
    obstacles: dict[str, tuple[tuple[int, int], str]] = field(default_factory=dict)
    # Whether it can be run in place, or None until it has taken a case that allows that.
    runs_in_place: bool | None = None

    def stopped(self, op: str, hurdle: int, reason: str, condition: int = 0) -> None:
        if op not in self.obstacles or (hurdle, condition) > self.obstacles[op][0]:
            self.obstacles[op] = (hurdle, condition), reason

    @property
    def doubts_inplace(self) -> bool:
        recipe = self.recipe
        return "inplace" in recipe.modes and recipe.passes_base and not self.runs_in_place


def unused_kernels(recipes: Sequence[Recipe], suite: Suite) -> list[str]:
    """Return a sentence for each recipe, or part of one, that the whole suite leaves unchecked."""
    survey = _Survey(recipes, suite)
    survey.read()
    return [
        printable(f"{usage.recipe.label} {complaint}")
        for usage in survey.usages
        for complaint in survey.complaints(usage)
    ]


class _Survey:
    """Offers the suite's nodes to the recipes, for as long as one of them is in doubt."""

    def __init__(self, recipes: Sequence[Recipe], suite: Suite) -> None:
        self._suite = suite
        self._suite_ops = {part.op for part in suite.parts} - {GRAPH}
        self._damaged_ops: set[str] = set()
        known = {*ENUMS, *TYPES, *OPERATORS, *self._suite_ops}
        self.usages = [
            _Usage(recipe, {w: e for w, e in recipe.words().items() if respelled(w) not in known})
            for recipe in recipes
        ]

    def read(self) -> None:
        # Graphs come last, since nodes by themselves settle most doubts.
        for part in sorted(self._suite.parts, key=lambda part: part.op == GRAPH):
            try:
                for case in self._cases(part):
                    self._offer(case)
            except (UserError, OSError):  # The run stops at the damage, if it selects this part.
                self._damaged_ops.add(part.op)

    def complaints(self, usage: _Usage) -> Iterator[str]:
        ops = usage.recipe.ops
        if self._damaged_ops.intersection(ops):
            return
        if not usage.launched_ops:
            reasons = [self._reason(usage, op) for op in ops]
            reasons += [f"also, {slip}" for slip in _slips(usage)]
            yield f"never runs: {'; '.join(dict.fromkeys(reasons))}"
            return
        for op in ops:
            if not self._is_launched(op) and (op in self._suite_ops or op not in OPERATORS):
                yield f"never runs for {op}: {self._reason(usage, op)}"
        for slip in _slips(usage):
            yield f"is not checked as meant: {slip}"
        if usage.doubts_inplace and usage.runs_in_place is not None:
            yield (
                f"never runs in the mode inplace: {MIXED}; "
                "pass the inputs and the output the same way, or take inplace out of modes"
            )

    def _cases(self, part: Part) -> Iterator[Case]:
        if not self._is_in_doubt(part.op):
            return
        self._suite.verify([part])
        reader = self._suite.read(part)
        runnable = STRUCTURAL.union(*(usage.recipe.ops for usage in self.usages))
        for index in range(part.cases):
            record = reader.record(index)
            if "rule" not in record and runnable.issuperset(record.get("ops", ())):
                yield reader.case(index)
                if not self._is_in_doubt(part.op):
                    return

    def _is_in_doubt(self, op: str) -> bool:
        """Whether more cases of this operator could change what is said of a recipe."""
        if op == GRAPH:
            ops = {op for usage in self.usages for op in usage.recipe.ops}
            return any(map(self._is_in_doubt, ops - {GRAPH}))
        return any(
            not (usage.launched_ops and self._is_launched(op))
            or usage.unseen
            or usage.doubts_inplace
            for usage in self.usages
            if op in usage.recipe.ops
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

    def _taker(self, node: Node) -> _Usage | None:
        """Return the first recipe that takes the node, and note what stops each other one."""
        names, taker = names_of(node), None
        for usage in self.usages:
            if node.op not in usage.recipe.ops:
                continue
            usage.values.update(value for value in node.attrs.values() if isinstance(value, str))
            for word in [w for w in usage.unseen if w in usage.values or w in names]:
                del usage.unseen[word]
            if not _accepts(usage, node, names):
                continue
            if taker:
                reason = (
                    f"{taker.recipe.label} comes first and takes its {node.op} nodes; "
                    "put this kernel before that one, or narrow that one's `when`"
                )
                usage.stopped(node.op, _SHADOWED, reason)
            taker = taker or usage
        return taker

    def _reason(self, usage: _Usage, op: str) -> str:
        if op in self._suite_ops:
            default = f"the suite has no valid case of {op}; build a larger tier"
            return usage.obstacles[op][1] if op in usage.obstacles else default
        if op in OPERATORS:
            return f"the suite has no {op}; build one that has, as with: tvgen build --op {op}"
        if close := get_close_matches(op, {*OPERATORS, *self._suite_ops}, n=1):
            return unknown("operator", op, close)
        return f'unknown operator "{op}"; correct it, or build the suite with its spec'


def _accepts(usage: _Usage, node: Node, names: Names) -> bool:
    """Whether the recipe would take the node. If not, note why."""
    recipe, op = usage.recipe, node.op
    try:
        if not recipe.has_types(node):
            reason = f"no {op} case has its types; correct `types`, or build a suite that has them"
            usage.stopped(op, _TYPES, reason)
        elif condition := recipe.unmet_condition(names):
            index = recipe.when.index(condition)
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


def _note_launch(usage: _Usage, node: Node, inplace: Sequence[int]) -> None:
    """Note whether the kernel is launched on a node that it takes."""
    ways = _pointer_kinds(usage.recipe, node)
    if not any(math.prod(output.shape) for output in node.outputs):
        reason = f"it takes only {node.op} cases with empty outputs; correct `when`"
        usage.stopped(node.op, _EMPTY, reason)
    elif any(len(kinds) > 1 for kinds in ways):
        usage.stopped(node.op, _POINTERS, f"{MIXED}; pass each operand one way")
    else:
        usage.launched_ops.add(node.op)
        for shared in inplace:
            is_alike = len(ways[shared] | ways[len(node.inputs)]) <= 1
            usage.runs_in_place = usage.runs_in_place or is_alike


def _pointer_kinds(recipe: Recipe, node: Node) -> list[set[type]]:
    """For each operand, whether `args` passes it as a Tensor, as a Base, or as both."""
    operands = node.inputs + node.outputs
    if not recipe.passes_base:
        return [{Tensor} for _ in operands]
    arrays = [np.empty(operand.shape, operand.dtype) for operand in operands]
    names, values = names_of(node, arrays), []
    with suppress(UserError):  # The launch reports it.
        values = [argument.expression(names) for argument in recipe.args]
    pointers = [value for value in values if isinstance(value, Tensor | Base)]
    return [{type(pointer) for pointer in pointers if pointer.array is array} for array in arrays]


def _slips(usage: _Usage) -> Iterator[str]:
    """Yield the words of the recipe that make a comparison always true or always false."""
    # Only the suite knows the enums of a user's operator, and it may lack a value.
    is_built_in = all(op in OPERATORS for op in usage.recipe.ops)
    values = {*usage.values, *ENUMS, *TYPES, *usage.recipe.ops}
    for word, expression in usage.unseen.items():
        if is_built_in or get_close_matches(word, values, n=1, cutoff=_NEAR):
            yield f'in "{expression.text}", {unknown("value", word, values)}'
