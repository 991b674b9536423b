"""The buffers of one call to a kernel: filled before it, and examined after."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np

from tvcheck.api import Kernel
from tvcheck.compare import poison
from tvcheck.compare.buffers import DENSE, GUARD, Buffer, Bytes, Layout, as_bytes, layout_of
from tvcheck.compare.judge import Judge
from tvcheck.harness.placements import Arrangement
from tvcheck.results.extent import Extent
from tvcheck.results.outcome import PASS, Outcome, Symptom
from tvcore import Graph, Node
from tvcore.model.types import TYPES, Array


def layouts(
    subject: Node | Graph, guard: int, arrangement: Arrangement = ()
) -> tuple[list[Layout], list[Layout]]:
    """The memory layouts of a call's inputs, and those of its outputs."""
    operands = subject.inputs + subject.outputs
    found = [
        layout_of(operand, guard, placement)
        for operand, placement in zip(operands, arrangement or [DENSE] * len(operands), strict=True)
    ]
    return found[: len(subject.inputs)], found[len(subject.inputs) :]


class Call:
    """The buffers of a kernel call. With `shared`, the first output is that input's buffer."""

    def __init__(
        self,
        subject: Node | Graph,
        guard: int = GUARD,
        arrangement: Arrangement = (),
        shared: int | None = None,
    ) -> None:
        self.subject = subject
        inputs, outputs = layouts(subject, guard, arrangement)
        self._outputs = list(map(Buffer, subject.outputs, outputs))
        self._inputs = {
            index: Buffer(operand, inputs[index])
            for index, operand in enumerate(subject.inputs)
            if index != shared
        }
        self._arrays = [buffer.array for buffer in self._inputs.values()]
        if shared is not None:
            self._arrays.insert(shared, self._outputs[0].view(subject.inputs[shared]))
        self._shared = shared
        self.judges: Sequence[Judge] = ()
        self.kind = 0
        self.inputs: Sequence[Array] = ()
        # The bytes of each output, as `examine` found them.
        self.contents: list[Bytes] = []

    def load(self, inputs: Sequence[Array], judges: Sequence[Judge], kind: int) -> None:
        """Set the inputs, and poison everything else."""
        self.inputs, self.judges, self.kind = inputs, judges, kind
        for index, buffer in self._inputs.items():
            buffer.load(as_bytes(inputs[index]), poison.element(buffer.operand.type, kind))
        for index, (buffer, judge) in enumerate(zip(self._outputs, judges, strict=True)):
            shared = self._shared if index == 0 else None
            contents = judge.poison(kind) if shared is None else as_bytes(inputs[shared])
            buffer.load(contents, poison.noise(index * poison.KINDS + kind), is_output=True)

    def clear_outputs(self) -> None:
        """Fill the outputs with zero bytes in place of poison. Not every type has a zero."""
        for buffer in self._outputs[self._shared is not None :]:
            buffer.array[...] = np.zeros((), buffer.array.dtype)

    def invoke(self, kernel: Kernel) -> None:
        kernel(self._arrays[:], [buffer.array for buffer in self._outputs])

    def read(self) -> list[Bytes]:
        return [buffer.read() for buffer in self._outputs]

    def examine(self) -> Outcome:
        """Judge the outputs, and see that nothing else has changed."""
        self.contents = self.read()
        damage = [buffer.damage() for buffer in self._inputs.values()]
        decided = []
        for index, contents in enumerate(self.contents):
            damage.append(self._outputs[index].damage(is_output=True))
            kind = self.kind if self._is_poisoned(index) else None
            decided.append(self.judges[index].decide(contents, kind))
        outcome = of_outputs(decided)
        if not any(damage):
            return outcome
        message = "; ".join(filter(None, [next(filter(None, damage)), outcome.message]))
        symptoms: tuple[Symptom, ...] = ("overrun", *outcome.symptoms)
        return replace(outcome, status="fail", message=message, symptoms=symptoms)

    def value_symptoms(self, repeat: Callable[[], bool]) -> tuple[Symptom, ...]:
        """Tell wrong values from elements that were never written.

        A computed NaN or limit may equal the poison. So where a wrong element holds its poison,
        the outputs are filled with something else, and `repeat` makes the call again if it can.
        """
        suspects, has_wrong_values = {}, False
        for index, judge in enumerate(self.judges):
            contents = self.contents[index]
            if judge.decide(contents, self.kind if self._is_poisoned(index) else None).failed:
                wrong = ~judge.expected.accepts(judge.array(contents)).reshape(-1)
                before = _bits(judge, judge.poison(self.kind))
                held = wrong & (_bits(judge, contents) == before) & self._is_poisoned(index)
                has_wrong_values |= not wrong.any() or bool((wrong != held).any())
                if held.any():
                    suspects[index] = held, before ^ 1 if judge.expected.type == "bool" else ~before
        is_unwritten = bool(suspects)
        if suspects:
            self.contents = list(map(bytes, self.contents))
            self.load(self.inputs, self.judges, self.kind)
            for index, (_, fill) in suspects.items():
                array = self._outputs[index].array
                array[...] = fill.view(array.dtype).reshape(array.shape)
            if repeat():
                after = self.read()
                kept = np.concatenate(
                    [
                        (_bits(self.judges[index], after[index]) == fill)[held]
                        for index, (held, fill) in suspects.items()
                    ]
                )
                is_unwritten, has_wrong_values = kept.any(), has_wrong_values or not kept.all()
        found: dict[Symptom, bool] = {"unwritten": is_unwritten, "values": has_wrong_values}
        return tuple(symptom for symptom, is_shown in found.items() if is_shown)

    def _is_poisoned(self, output: int) -> bool:
        return output > 0 or self._shared is None


def of_outputs(decided: Sequence[Outcome]) -> Outcome:
    """One outcome for all the outputs of a call. It describes the first wrong one."""
    if all(outcome is PASS for outcome in decided):
        return PASS
    failures = [outcome for outcome in decided if outcome.failed]
    tolerated = any(outcome.tolerated for outcome in decided)
    widened = any(outcome.widened for outcome in decided)
    if not failures:
        return Outcome("pass", tolerated=tolerated, widened=widened)
    extent = reduce(or_, (failure.extent for failure in failures if failure.extent), Extent())
    symptoms = dict.fromkeys(symptom for failure in failures for symptom in failure.symptoms)
    return replace(
        failures[0],
        symptoms=tuple(symptoms),
        extent=extent if "values" in symptoms else None,
        tolerated=tolerated,
        widened=widened,
        passes_under=tuple(
            name
            for name in failures[0].passes_under
            if all(name in failure.passes_under for failure in failures)
        ),
    )


def _bits(judge: Judge, contents: Bytes) -> Array:
    """Each element as an unsigned integer, so that NaNs compare."""
    return np.frombuffer(contents, f"u{TYPES[judge.expected.type].dtype.itemsize}")
