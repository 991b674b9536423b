"""The sets of faults, all in one form."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.blind.rounds import ROUNDS, faults_of
from benchmarks.fused import wrong as fused
from benchmarks.fused.wrong.family import Attrs, Run, WrongKernel
from benchmarks.low_bit import wrong as low_bit
from tvcheck.api import Kernel
from tvcheck.audit.backend import Faulty
from tvcheck.audit.fault import Fault
from tvcheck.audit.faults import FAULTS
from tvcore import Node
from tvcore.model.case import GRAPH, Case
from tvcore.model.interpreter import STRUCTURAL
from tvcore.model.types import Array

UNSEEN = (*ROUNDS, "fused", "low_bit")
SETS = (*UNSEEN, "audit")
_CPU = Faulty()


@dataclass(frozen=True, eq=False)
class Planted:
    """A fault in a backend."""

    set: str
    name: str
    ops: tuple[str, ...]
    modes: tuple[str, ...]
    # Makes the backend with the fault.
    backend: Callable[[], object]
    # Whether the faulty code runs on a case. On any other, the backend is `unfaulted`.
    triggers: Callable[[Case], bool]
    unfaulted: object
    precision: tuple[str, ...] = ()

    @property
    def is_in_cpu(self) -> bool:
        """Then its trigger looks at no data, and `unfaulted` is known to pass every case."""
        return self.unfaulted is _CPU


def faults_in(name: str) -> list[Planted]:
    if name == "fused":
        return list(_from_kernels(name, fused.KERNELS, fused.UNFAULTED))
    if name == "low_bit":
        return [
            *_from_kernels(name, low_bit.KERNELS, low_bit.UNFAULTED),
            *_from_kernels(name, low_bit.UNDER_INT8, low_bit.UNFAULTED_INT8, "int8"),
        ]
    return [from_library(name, f) for f in (faults_of(name) if name in ROUNDS else FAULTS).values()]


def from_library(set: str, fault: Fault) -> Planted:
    ops = tuple(sorted({GRAPH if op in STRUCTURAL else op for op in fault.ops}))
    modes = fault.modes if "validate" in fault.modes else ("plain", *fault.modes)
    backend = partial(Faulty, fault)
    return Planted(set, fault.name, ops, modes, backend, lambda c: fault.triggers(c.subject), _CPU)


class _OneOperator:
    """The backend of a function from inputs and attributes to outputs."""

    def __init__(self, op: str, run: Run) -> None:
        self._op, self._run = op, run

    def prepare(self, node: Node) -> Kernel:
        if node.op != self._op:
            raise NotImplementedError(f"no kernel for {node.op}")

        def kernel(inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
            results = self._run([array.copy() for array in inputs], _attrs(node))
            for output, result in zip(outputs, results, strict=True):
                output[...] = np.reshape(result, output.shape)

        return kernel


def _from_kernels(
    set: str, kernels: Iterable[WrongKernel], unfaulted: dict[str, Run], *precision: str
) -> Iterator[Planted]:
    right = {op: _OneOperator(op, run) for op, run in unfaulted.items()}
    for kernel in kernels:
        backend, triggers = partial(_OneOperator, kernel.op, kernel.run), partial(_triggers, kernel)
        ops, modes = (kernel.op,), ("plain",)
        yield Planted(set, kernel.name, ops, modes, backend, triggers, right[kernel.op], precision)


def _triggers(kernel: WrongKernel, case: Case) -> bool:
    """Such a kernel declares no trigger, and may look at the values."""
    node = case.subject
    assert isinstance(node, Node)
    copies = ([array.copy() for array in data.inputs] for data in case.data)
    try:
        return any(kernel.triggers(inputs, _attrs(node)) for inputs in copies)
    except Exception:  # The run will raise it again, and leave the case out.
        return True


def _attrs(node: Node) -> Attrs:
    """The low-bit kernels are told their operands' types."""
    return {
        **node.attrs,
        "input_types": [operand.type for operand in node.inputs],
        "output_types": [operand.type for operand in node.outputs],
    }
