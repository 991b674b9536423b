"""Writes down what a mode does to a case, as steps that the script `replay` can follow."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tvcheck import poison
from tvcheck.buffers import GUARD
from tvcheck.calls import layouts
from tvcheck.judge import Judge
from tvcheck.plan import Plan
from tvcheck.repro.encoding import Encoder
from tvcheck.results import Outcome
from tvcheck.trial import schedule
from tvcore import Graph, Node, Operand
from tvcore.case import Case, DataSet
from tvcore.expected import Expected
from tvcore.flow import STRUCTURAL, Walk, tensor_name
from tvcore.records import Record
from tvcore.types import TYPES, Array

# More than the checker's, since a script that fails only now and then convinces nobody.
_ROUNDS = 30


class Recording:
    """`record` and `arrays` are what the script reads. Arrays are named by their keys."""

    def __init__(self, plan: Plan, case: Case) -> None:
        self._plan, self._case, self._encoder = plan, case, Encoder()
        self._subjects: list[Node | Graph] = []
        self._steps: list[Record] = []
        self._whole_steps: list[Record] = []

    @property
    def arrays(self) -> dict[str, Array]:
        return self._encoder.tensors

    def record(self, mode: str, outcome: Outcome, partners: Sequence[Case]) -> Record:
        subject = self._case.subject
        if isinstance(subject, Graph):
            self._graph(subject, mode, whole="graph" in outcome.phase)
        elif mode == "validate":
            self._subjects.append(subject)
            self._steps.append({"infer": 0, "rule": self._case.rule})
        elif mode == "repeat":
            self._repeat(subject, partners)
        else:
            self._node(subject, mode)
        return {
            "subjects": [self._encoder.subject(each) for each in self._subjects],
            "types": {name: kind.dtype.name for name, kind in TYPES.items()},
            "steps": self._steps,
            "whole_graph_steps": self._whole_steps,
        }

    def _node(self, node: Node, mode: str) -> None:
        kernel, runs = self._prepare(node), schedule(self._case)
        if mode == "concurrent":
            threads = [self._call(kernel, *run) for run in runs]
            self._steps.append({"threads": threads, "rounds": _ROUNDS})
            return
        for shared in self._case.inplace if mode == "inplace" else [None]:
            for data, kind in runs:
                self._steps.append(self._call(kernel, data, kind, mode == "strided", shared))

    def _repeat(self, node: Node, partners: Sequence[Case]) -> None:
        def meet(case: Case) -> Record:
            call = self._call(self._prepare(case.subject), case.data[-1], 0) | {"judged": False}
            self._steps.append(call)
            return call

        early = [each for each in partners[:1] if each.op == node.op]
        others = [meet(each) for each in early]
        kernel = self._prepare(node)
        others += [meet(each) for each in partners[len(early) :]]
        runs = schedule(self._case)[: len(self._case.data)]
        for turn, run in enumerate(reversed(runs)):
            self._steps.append(self._call(kernel, *run) | {"buffers": f"turn {turn}"})
            self._steps += others[turn - 1 : turn] if turn else others
            if early and not turn:
                meet(early[0])
        for run in [*runs[1:], runs[0], runs[0]]:
            self._steps.append(self._call(kernel, *run) | {"buffers": f"turn {len(runs) - 1}"})

    def _graph(self, graph: Graph, mode: str, whole: bool) -> None:
        runs = schedule(self._case)
        if mode == "repeat":
            runs = runs[: len(self._case.data)]
            runs = runs[::-1] + runs[1:] + runs[:1]
        if whole:
            self._whole(graph, runs)
            # The backend to compare with may take graphs only node by node.
            self._whole_steps, self._steps = self._steps, []
        kernels = {node: self._prepare(node) for node in graph.nodes() if node.op not in STRUCTURAL}
        for data, kind in runs:
            walk = _Unrolling(self, graph, kernels, data, kind)
            for _ in range(self._case.calls):
                walk.call(data.inputs)

    def _whole(self, graph: Graph, runs: list[tuple[DataSet, int]]) -> None:
        has_variables = any(node.op == "variable" for node in graph.nodes())
        for turn, (data, kind) in enumerate(runs):
            if has_variables or not turn:
                kernel = self._prepare(graph)
            by_name = {each.name: each for each in data.outputs}
            for count in range(self._case.calls):
                names = [tensor_name(graph, graph, count, each.name) for each in graph.outputs]
                outputs = replace(data, outputs=tuple(by_name[name] for name in names))
                self._steps.append(self._call(kernel, outputs, kind) | {"buffers": "graph"})

    def _prepare(self, subject: Node | Graph) -> int:
        self._subjects.append(subject)
        self._steps.append({"prepare": len(self._subjects) - 1})
        return len(self._subjects) - 1

    def _call(
        self,
        kernel: int,
        data: DataSet,
        kind: int,
        strided: bool = False,
        shared: int | None = None,
    ) -> Record:
        subject = self._subjects[kernel]
        inputs, outputs = layouts(subject, 0 if self._plan.sanitize else GUARD, strided)
        return {
            "call": kernel,
            "data": data.name,
            "shared": shared,
            "inputs": [
                {"layout": layout, "around": poison.element(operand.type, kind).hex()}
                for operand, layout in zip(subject.inputs, inputs, strict=True)
            ],
            "values": list(map(self.key, data.inputs)),
            "outputs": [
                {"layout": layout, **self._output(expected, kind)}
                for expected, layout in zip(data.outputs, outputs, strict=True)
            ],
        }

    def add_node(self, kernel: int, data: DataSet, kind: int, values: list[str]) -> None:
        """One node of a graph. A value may be the name of an earlier node's result."""
        step = self._call(kernel, data, kind) | {"values": values, "buffers": f"node {kernel}"}
        self._steps.append(step)

    def key(self, array: Array) -> str:
        return self._encoder.tensor(array)

    def _output(self, expected: Expected, kind: int) -> Record:
        own = self._plan.tolerances
        judge = Judge(expected, own.find(self._case.op, expected.type) if own else None)
        before = self.key(judge.array(judge.poison(kind)))
        return {"name": expected.name, "before": before, "right": self._right(judge.expected)}

    def _right(self, expected: Expected) -> list[Record]:
        """The right answers; a second is that for flushed subnormals."""
        record: Record = {"value": self.key(expected.reference)}
        if expected.unit is not None or TYPES[expected.type].is_float:
            shape, accepted = expected.value.shape, expected.range._asdict()
            record |= {name: self.key(np.broadcast_to(a, shape)) for name, a in accepted.items()}
        if expected.signed_zero:
            record["signed"] = self.key(np.asarray(expected.units == 0))
        if expected.variance is not None:
            record |= {"unit": self.key(expected.units), "variance": expected.variance}
            record["unbiased"] = expected.unbiased
        return [record, *(self._right(expected.flushed) if expected.flushed else ())]


class _Unrolling(Walk[str]):
    """Follows the path of a right run, which a wrong one keeps to up to its first wrong tensor."""

    def __init__(
        self, recording: Recording, graph: Graph, kernels: dict[Node, int], data: DataSet, kind: int
    ) -> None:
        super().__init__(graph)
        self._recording, self._kernels, self._data, self._kind = recording, kernels, data, kind
        self._expected = {f"={each.name}": each for each in data.outputs}

    def hold(self, array: Array) -> str:
        return self._recording.key(array)

    def truth(self, condition: str) -> bool:
        made = self._expected.get(condition)
        return bool((made.value if made else self._recording.arrays[condition]).item())

    def execute(self, node: Node, inputs: list[str], names: list[str]) -> list[str]:
        made = [f"={name}" for name in names]
        data = DataSet(self._data.name, (), tuple(self._expected[name] for name in made))
        self._recording.add_node(self._kernels[node], data, self._kind, inputs)
        return made

    def observe(self, node: Node, name: str, operand: Operand, value: str) -> None:
        """Only what a backend computes is judged."""
