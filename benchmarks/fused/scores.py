"""Finds which kernels a check refuses."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from typing import Protocol

from benchmarks.fused.judging import Run, Trial, valid_cases
from tvcore.model.case import Case
from tvcore.suite.reader import Suite

Check = Callable[[Case], Iterable[Trial]]


class Kernel(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def op(self) -> str: ...
    @property
    def run(self) -> Run: ...


def refused(
    suite: Suite, check: Check, kernels: Sequence[Kernel], unfaulted: dict[str, Run] | None = None
) -> dict[str, str]:
    """Return the first trial that each kernel fails, by the kernel's name.

    With `unfaulted`, a failure counts only if it is the fault's doing: the operator's right kernel
    must pass that trial, and the wrong one must not merely raise an error.
    """
    found: dict[str, str] = {}
    for op in dict.fromkeys(kernel.op for kernel in kernels):
        left = [kernel for kernel in kernels if kernel.op == op]
        for trial in _trials(suite, op, check):
            for kernel in left:
                with suppress(Exception) if unfaulted else nullcontext():
                    if trial.refuses(kernel.run) and not (
                        unfaulted and trial.refuses(unfaulted[op])
                    ):
                        found[kernel.name] = trial.name
            if not (left := [kernel for kernel in left if kernel.name not in found]):
                break
    return found


def _trials(suite: Suite, op: str, check: Check) -> Iterator[Trial]:
    return (trial for case in valid_cases(suite, op) for trial in check(case))
