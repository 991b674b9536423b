"""Runs a graph: whole if the backend offers to, and otherwise node by node."""

from contextlib import nullcontext, suppress

from tvcheck.adapter import Kernel
from tvcheck.calls import Call
from tvcheck.results import OutcomeError
from tvcheck.trial import Trial
from tvcore import Graph, Node, Operand
from tvcore.case import DataSet
from tvcore.flow import STRUCTURAL, Walk, tensor_name
from tvcore.types import Array

_Runs = list[tuple[DataSet, int]]


def run(trial: Trial, graph: Graph, again: bool) -> None:
    """With `again`, the data sets run backwards and then forwards, at the same addresses."""
    runs = trial.schedule()
    if again:
        runs = runs[: len(trial.case.data)]
        runs = runs[::-1] + runs[1:] + runs[:1]
    left = runs
    while left:
        try:
            _whole(trial, graph, left)
            break
        except OutcomeError as verdict:
            if verdict.outcome.status == "unsupported":
                return _node_by_node(trial, graph, runs, go_on=True)
            with trial.going_on():
                raise _traced(trial, graph, verdict) from None
            left = [each for each in left if trial.data not in ("", each[0].name)]
            trial.data = trial.node = ""
    if trial.dump:  # Only this way shows the tensors inside.
        trial.dump.keep()
        with suppress(OutcomeError):
            _node_by_node(trial, graph, runs)
    return None


def _whole(trial: Trial, graph: Graph, runs: _Runs) -> None:
    has_variables = any(node.op == "variable" for node in graph.nodes())
    kernel, call = None, trial.call(graph)
    for data, kind in runs:
        # Variables live in the kernel, and each data set starts from their initial values.
        if kernel is None or has_variables:
            kernel = trial.attempt("prepare_graph", trial.bench.backend.prepare_graph, graph)
        trial.data = data.name
        by_name = {judge.expected.name: judge for judge in trial.judges(data)}
        for count in range(trial.case.calls):
            judges = [by_name[tensor_name(graph, graph, count, out.name)] for out in graph.outputs]
            call.load(data.inputs, judges, kind)
            trial.attempt("run the whole graph", call.invoke, kernel)
            trial.examine(call, data, judges)


def _traced(trial: Trial, graph: Graph, verdict: OutcomeError) -> OutcomeError:
    """Look for the node to blame for a whole graph's failure."""
    name, phase, outcome = trial.data, trial.phase, verdict.outcome
    runs = [(data, kind) for data, kind in trial.schedule() if name in ("", data.name)]
    if trial.dump:
        trial.dump.keep()
    difference = None
    try:
        _node_by_node(trial, graph, runs)
        note = "node by node, the graph passes"
    except OutcomeError as inner:
        if inner.outcome.failed:
            note, difference = f"node by node: {inner.outcome.message}", inner.outcome.difference
        else:
            trial.node, note = "", "it cannot be run node by node"
    trial.data, trial.phase = name, phase
    # A stated difference accounts for wrong values, and not for a crash.
    difference = difference if outcome.mismatch else None
    return OutcomeError(outcome.status, f"{outcome.message}; {note}", outcome.mismatch, difference)


def _node_by_node(trial: Trial, graph: Graph, runs: _Runs, go_on: bool = False) -> None:
    prepared = {}
    for node in graph.nodes():
        if node.op not in STRUCTURAL:
            trial.node = node.op
            prepared[node] = trial.prepare(node), trial.call(node)
    for data, kind in runs:
        trial.data = data.name
        walk = _Walk(trial, graph, prepared, data, kind)
        with trial.going_on() if go_on else nullcontext():
            for _ in range(trial.case.calls):
                walk.call(data.inputs)
    trial.node = ""


class _Walk(Walk[Array]):
    """Feeds each node the backend's own results.

    It stops at the first wrong tensor, so a wrong condition cannot keep a loop going.
    """

    def __init__(
        self,
        trial: Trial,
        graph: Graph,
        prepared: dict[Node, tuple[Kernel, Call]],
        data: DataSet,
        kind: int,
    ) -> None:
        super().__init__(graph)
        self._trial, self._prepared, self._data, self._kind = trial, prepared, data, kind
        self._judges = {judge.expected.name: judge for judge in trial.judges(data)}

    def hold(self, array: Array) -> Array:
        return array

    def truth(self, condition: Array) -> bool:
        return bool(condition.item())

    def execute(self, node: Node, inputs: list[Array], names: list[str]) -> list[Array]:
        trial, (kernel, call) = self._trial, self._prepared[node]
        trial.node = f"{', '.join(names)} = {node.op}" if names else node.op
        if not all(name in self._judges for name in names):
            raise OutcomeError("fail", "a right run never reaches this node")
        judges = [self._judges[name] for name in names]
        call.load(inputs, judges, self._kind)
        trial.attempt("run", call.invoke, kernel)
        trial.examine(call, self._data, judges)
        # In a loop, a node may read what it wrote last time, so keep a copy.
        return [judge.array(bytes(e)) for judge, e in zip(judges, call.contents, strict=True)]

    def observe(self, node: Node, name: str, operand: Operand, value: Array) -> None:
        if self._trial.dump and node.op in STRUCTURAL:
            self._trial.dump.write(self._data, name, value)
