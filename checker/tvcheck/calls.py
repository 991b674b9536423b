"""The buffers of one call to a kernel: filled before it, and examined after."""

from collections.abc import Sequence
from dataclasses import replace

from tvcheck import poison
from tvcheck.adapter import Kernel
from tvcheck.buffers import GUARD, Buffer, Bytes, Layout, as_bytes, dense, padded
from tvcheck.judge import Judge
from tvcheck.results import PASS, Outcome
from tvcore import Graph, Node, Operand
from tvcore.types import Array

# Long lists of inputs share these paddings in turn, so that they stay small.
_INPUT_VARIANTS = 7


def layouts(subject: Node | Graph, guard: int, strided: bool) -> tuple[list[Layout], list[Layout]]:
    """Of the inputs, and of the outputs."""

    def layout(operand: Operand, variant: int) -> Layout:
        return padded(operand, guard, variant) if strided else dense(operand, guard)

    outputs = [layout(each, index) for index, each in enumerate(subject.outputs)]
    inputs = [
        layout(each, len(outputs) + index % _INPUT_VARIANTS)
        for index, each in enumerate(subject.inputs)
    ]
    return inputs, outputs


class Call:
    """With `shared`, the first output is that input's buffer."""

    def __init__(
        self,
        subject: Node | Graph,
        guard: int = GUARD,
        strided: bool = False,
        shared: int | None = None,
    ) -> None:
        self.subject = subject
        inputs, outputs = layouts(subject, guard, strided)
        self._outputs = list(map(Buffer, subject.outputs, outputs))
        self._inputs = {
            index: Buffer(each, inputs[index])
            for index, each in enumerate(subject.inputs)
            if index != shared
        }
        self._arrays = [each.array for each in self._inputs.values()]
        if shared is not None:
            self._arrays.insert(shared, self._outputs[0].view(subject.inputs[shared]))
        self._shared = shared
        self._judges: Sequence[Judge] = ()
        self.kind = 0
        self.inputs: Sequence[Array] = ()
        # The bytes of each output, as `examine` found them.
        self.contents: list[Bytes] = []
        self.damaged = False

    def load(self, inputs: Sequence[Array], judges: Sequence[Judge], kind: int) -> None:
        """Set the inputs, and poison everything else."""
        self.inputs, self._judges, self.kind = inputs, judges, kind
        for index, each in self._inputs.items():
            each.load(as_bytes(inputs[index]), poison.element(each.operand.type, kind))
        for index, (each, judge) in enumerate(zip(self._outputs, judges, strict=True)):
            shared = self._shared if index == 0 else None
            contents = judge.poison(kind) if shared is None else as_bytes(inputs[shared])
            each.load(contents, poison.noise(index * poison.KINDS + kind), is_output=True)

    def clear_outputs(self) -> None:
        """Put zeros in place of their poison."""
        for each in self._outputs[self._shared is not None :]:
            each.array[...] = 0

    def invoke(self, kernel: Kernel) -> None:
        kernel(self._arrays[:], [each.array for each in self._outputs])

    def read(self) -> list[Bytes]:
        return [each.read() for each in self._outputs]

    def examine(self) -> Outcome:
        """Judge the outputs, and see that nothing else has changed."""
        self.contents = self.read()
        outcome = PASS
        damage = [each.damage() for each in self._inputs.values()]
        for index, contents in enumerate(self.contents):
            damage.append(self._outputs[index].damage(is_output=True))
            kind = None if index == 0 and self._shared is not None else self.kind
            decided = self._judges[index].decide(contents, kind)
            if not outcome.failed and (decided.failed or decided.tolerated):
                outcome = decided
        self.damaged = any(damage)
        if not self.damaged:
            return outcome
        message = "; ".join(filter(None, [next(filter(None, damage)), outcome.message]))
        return replace(outcome, status="fail", message=message, tolerated=False)
