"""The buffers of one call to a kernel: filled before it, and examined after."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np

from tvcheck.api import Kernel
from tvcheck.compare import padding, poison
from tvcheck.compare.buffers import DENSE, GUARD, Buffer, Bytes, Footprint, as_bytes, footprint_of
from tvcheck.compare.judge import Judge
from tvcheck.compare.packed_buffers import PackedBuffer, with_stored_indices
from tvcheck.harness.placements import Arrangement
from tvcheck.layouts.storage import LOGICAL, Storage
from tvcheck.results.extent import Extent
from tvcheck.results.outcome import PASS, Outcome, Symptom
from tvcore import Graph, Node, Operand
from tvcore.model.types import TYPES, Array


def footprints(
    operands: Sequence[Operand], guard: int, arrangement: Arrangement = ()
) -> list[Footprint]:
    """Where each of a call's arrays lies in its allocation. `operands` are as they are stored."""
    return [
        footprint_of(operand, guard, placement)
        for operand, placement in zip(operands, arrangement or [DENSE] * len(operands), strict=True)
    ]


class Call:
    """The buffers of a kernel call. With `shared`, the first output is that input's buffer.

    The kernel's arrays are laid out as `storage` says. All else here is in logical order.
    """

    def __init__(
        self,
        subject: Node | Graph,
        guard: int = GUARD,
        arrangement: Arrangement = (),
        shared: int | None = None,
        storage: Storage = LOGICAL,
    ) -> None:
        self.subject, self.storage = subject, storage
        logical, stored = subject.inputs + subject.outputs, storage.operands(subject)
        buffers = {
            index: PackedBuffer(stored[index], footprint, logical[index], storage.packings[index])
            if index in storage.packings
            else Buffer(stored[index], footprint)
            for index, footprint in enumerate(footprints(stored, guard, arrangement))
            if index != shared
        }
        outputs = range(len(subject.inputs), len(stored))
        self._outputs = [buffers.pop(index) for index in outputs]
        self.output_packings = [storage.packings.get(index) for index in outputs]
        self._inputs = buffers
        self._arrays = [buffer.array for buffer in self._inputs.values()]
        if shared is not None:
            self._arrays.insert(shared, self._outputs[0].view(stored[shared]))
        self.shared = shared
        self.judges: Sequence[Judge] = ()
        self.kind = 0
        self.inputs: Sequence[Array] = ()
        # The bytes of each output, as `examine` found them.
        self.contents: list[Bytes] = []

    @property
    def arrays(self) -> list[Array]:
        """What the kernel gets: its inputs, and then its outputs."""
        return self._arrays + [buffer.array for buffer in self._outputs]

    def load(
        self,
        inputs: Sequence[Array],
        judges: Sequence[Judge],
        kind: int,
        zeroed: Collection[int] = (),
    ) -> None:
        """Set the inputs, and poison everything else but the padding of the `zeroed` inputs."""
        self.inputs, self.judges, self.kind = inputs, judges, kind
        if self.storage.packings:
            self._choose_fills(zeroed)
        for index, buffer in self._inputs.items():
            buffer.load(as_bytes(inputs[index]), poison.element(buffer.operand.type, kind))
        for index, (buffer, judge) in enumerate(zip(self._outputs, judges, strict=True)):
            shared = self.shared if index == 0 else None
            if shared is None:
                contents: Bytes = judge.poison(self.output_poison(index))
            else:
                contents = as_bytes(inputs[shared])
            buffer.load(contents, poison.noise(index * poison.KINDS + kind), is_output=True)

    def output_poison(self, output: int) -> int:
        """The kind of poison that an output starts as."""
        return padding.output_poison(self.output_packings[output], self.kind)

    def clear_outputs(self) -> None:
        """Fill the outputs with zero bytes in place of poison. Not every type has a zero."""
        for index, operand in enumerate(self.subject.outputs):
            if self._is_poisoned(index):
                self._outputs[index].write(bytes(math.prod(operand.shape) * operand.dtype.itemsize))

    def invoke(self, kernel: Kernel) -> None:
        kernel(self._arrays[:], [buffer.array for buffer in self._outputs])

    def read(self) -> list[Bytes]:
        return [buffer.read() for buffer in self._outputs]

    def examine(self) -> Outcome:
        """Judge the outputs, and see that nothing else has changed."""
        self.contents = self.read()
        damage = [buffer.damage() for buffer in self._inputs.values()]
        decided = []
        for index, buffer in enumerate(self._outputs):
            damage.append(buffer.damage(is_output=True))
            decided.append(with_stored_indices(self._decide(index), self.output_packings[index]))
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
            if self._decide(index).failed:
                wrong = ~judge.expected.accepts(judge.array(contents)).reshape(-1)
                before = _bits(judge, judge.poison(self.output_poison(index)))
                held = wrong & (_bits(judge, contents) == before) & self._is_poisoned(index)
                has_wrong_values |= not wrong.any() or bool((wrong != held).any())
                if held.any():
                    suspects[index] = held, before ^ 1 if judge.expected.type == "bool" else ~before
        is_unwritten = bool(suspects)
        if suspects:
            self.contents = list(map(bytes, self.contents))
            self.load(self.inputs, self.judges, self.kind)
            for index, (held, fill) in suspects.items():
                self._outputs[index].write(fill.tobytes())
                # A nibble keeps only some of those bits.
                suspects[index] = (
                    held,
                    _bits(self.judges[index], bytes(self._outputs[index].read())),
                )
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

    def _decide(self, output: int) -> Outcome:
        kind = self.output_poison(output) if self._is_poisoned(output) else None
        return self.judges[output].decide(self.contents[output], kind)

    def _choose_fills(self, zeroed: Collection[int]) -> None:
        fills = padding.fills(self.subject, self.storage, self.kind)
        fills |= {index: bytes(len(fills[index])) for index in zeroed}
        buffers = self._inputs | dict(enumerate(self._outputs, len(self.subject.inputs)))
        if self.shared in fills:
            fills[len(self.subject.inputs)] = fills[self.shared]
        for index, buffer in buffers.items():
            if isinstance(buffer, PackedBuffer):
                buffer.fill = fills[index]

    def _is_poisoned(self, output: int) -> bool:
        return output > 0 or self.shared is None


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
