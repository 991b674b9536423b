"""Writes down a mode's steps, in the form that the script `replay` can follow."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from tvcheck.compare import padding, poison
from tvcheck.compare.buffers import GUARD
from tvcheck.config import RunConfig
from tvcheck.harness import modes
from tvcheck.harness.calls import footprints
from tvcheck.harness.modes import Infer, Interleave, Invoke, Meet, Prepare, Step, Storing, Together
from tvcheck.layouts.storage import LOGICAL
from tvcheck.results.outcome import Outcome
from tvcore import Graph, Node
from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array
from tvcore.suite.records import Encoder, Record

# The checker runs each round once, but a script that fails only now and then convinces nobody.
_TIMES = 10


class ScriptEncoder(Encoder):
    """Encodes as a suite does, but with each array whole and each attribute as it is."""

    def subject(self, subject: Node | Graph) -> Record:
        return self._node(subject) if isinstance(subject, Node) else self._graph(subject)

    def key(self, array: Array) -> str:
        return self._key(array)

    _tensor = key

    def _value(self, attrs: Any) -> Record:
        nested = {name: value for name, value in attrs.items() if isinstance(value, Graph)}
        return {**attrs, **{name: self._graph(graph) for name, graph in nested.items()}}


class Recording:
    """`record` and `arrays` are what the script reads. Arrays are named by their keys."""

    def __init__(self, config: RunConfig, case: Case, partners: Sequence[Case]) -> None:
        self._config, self._case, self._partners = config, case, partners
        self._owners = {data: owner for owner in (case, *partners) for data in owner.data}
        self._encoder = ScriptEncoder()
        self.key, self.arrays = self._encoder.key, self._encoder.tensors
        self._subjects: list[Node | Graph] = []
        # The place in `_subjects` of each one's latest kernel, and a name for each set of buffers.
        self._kernels: dict[Node | Graph, int] = {}
        self._buffers: dict[Hashable, int] = {}
        self._storing: Storing = modes.no_layouts

    def record(self, mode: str, outcome: Outcome, storing: Storing | None = None) -> Record:
        """The backend to compare with may have no layouts, and take graphs only node by node."""
        whole = modes.steps(self._case, mode) if outcome.in_whole_graph else ()
        whole_records, records = (
            list(self._records(whole)),
            self._steps(mode, outcome, modes.no_layouts),
        )
        laid_out = self._steps(mode, outcome, storing) if storing else []
        return {
            "subjects": [self._encoder.subject(each) for each in self._subjects],
            "types": {name: traits.dtype.name for name, traits in TYPES.items()},
            "steps": records,
            "laid_out_steps": laid_out,
            "whole_graph_steps": whole_records,
        }

    def _steps(self, mode: str, outcome: Outcome, storing: Storing) -> list[Record]:
        self._storing = storing
        if isinstance(self._case.subject, Graph):
            steps = modes.node_by_node(self._case, mode)
        else:
            steps = modes.steps(self._case, mode, storing)
        return list(self._records(_needed(steps, outcome)))

    def _records(self, steps: Iterable[Step]) -> Iterator[Record]:
        met: dict[Meet, Record] = {}
        for step in steps:
            match step:
                case Prepare(subject):
                    yield {"prepare": self._add(subject)}
                case Invoke():
                    yield self._call(step)
                case Together(calls, lag):
                    yield {"threads": list(map(self._call, calls)), "rounds": _TIMES, "lag": lag}
                case Infer(subject, rule, hide_shapes):
                    yield {"infer": self._add(subject), "rule": rule, "hide_shapes": hide_shapes}
                case Meet(same_operator, number):
                    alike = [p for p in self._partners if (p.op == self._case.op) == same_operator]
                    for partner in alike[number : number + 1]:
                        yield {"prepare": self._add(partner.subject)}
                        data = partner.data[-1]
                        call = self._call(
                            Invoke(partner.subject, data, 0, data.inputs, data.outputs)
                        )
                        met.setdefault(step, call | {"judged": False})
                        yield call | {"judged": False}
                case Interleave(which):
                    yield from list(met.values())[which]

    def _add(self, subject: Node | Graph) -> int:
        self._kernels[subject] = len(self._subjects)
        self._subjects.append(subject)
        return self._kernels[subject]

    def _call(self, step: Invoke) -> Record:
        subject, count = step.subject, len(step.subject.inputs)
        storage = self._storing(subject) if isinstance(subject, Node) else LOGICAL
        stored, guard = storage.operands(subject), 0 if self._config.sanitize else GUARD
        buffers: list[Record] = [
            {"footprint": footprint} for footprint in footprints(stored, guard, step.arrangement)
        ]
        for index, fill in padding.fills(subject, storage, step.poison).items():
            buffers[index] |= {"packing": asdict(storage.packings[index]), "fill": fill.hex()}
        for buffer, operand in zip(buffers[:count], stored, strict=False):
            buffer["around"] = poison.element(operand.type, step.poison).hex()
        for index, expected in enumerate(step.outputs, count):
            kind = padding.output_poison(storage.packings.get(index), step.poison)
            buffers[index] |= self._output(step.data, expected, kind)
        record = {
            "call": self._kernels[subject],
            "data": step.data.name,
            "shared": step.shared,
            "layouts": storage.texts,
            "inputs": buffers[:count],
            "values": [self._value(value) for value in step.inputs],
            "outputs": buffers[count:],
        }
        if step.buffers is not None:
            record["buffers"] = self._buffers.setdefault(step.buffers, len(self._buffers))
        return record

    def _value(self, value: modes.Value) -> str:
        """A name that starts with = stands for an earlier node's result."""
        return f"={value}" if isinstance(value, str) else self.key(value)

    def _output(self, data: DataSet, expected: Expected, kind: int) -> Record:
        judge = self._config.excuses.judge(self._owners[data], data, expected)
        before = self.key(judge.array(judge.poison(kind)))
        right = list(answers(judge.expected, self.key))
        return {"name": expected.name, "before": before, "right": right}


def _needed(steps: Iterable[Step], outcome: Outcome) -> list[Step]:
    """Leave out the steps that a backend may decline, unless the failure was in one of them."""
    listed = list(steps)
    optional = [step for step in listed if isinstance(step, Prepare | Invoke) and step.is_optional]
    # A failure's phase may end with the form of its call.
    phases = outcome.phase, outcome.phase.rpartition(", ")[0] or outcome.phase
    if any(step.phase.startswith(phases) for step in optional):
        return listed
    return listed[: len(listed) - len(optional)]


def answers(expected: Expected, key: Callable[[Array], str]) -> Iterator[Record]:
    """Yield the arguments of `accepts` and `spread` for each right answer, with keys for arrays."""
    criteria = expected.criteria()
    record: Record = {"accepts": {name: key(np.asarray(criteria[name])) for name in criteria}}
    if expected.variance is not None:
        record["spread"] = {"value": key(expected.reference), "unit": key(expected.units)}
        record["spread"] |= {"variance": expected.variance, "unbiased": expected.unbiased}
    yield record
    if expected.flushed:
        yield from answers(expected.flushed, key)
