"""Refuses a case that cannot be built in this machine's memory, before the system kills it."""

import math
import os
import resource
from contextlib import suppress
from functools import cache
from pathlib import Path

from tvcore.model.case import Case
from tvcore.model.slabs import HUGE
from tvgen.bind.nodes import Binding
from tvgen.bounds.operators import accuracy_of
from tvgen.bounds.slabs import is_worth_cutting
from tvgen.plan.planner import Planned
from tvgen.spec.model import Spec

_DATA_SETS = 2
_WIDE = 8
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def _memory() -> int:
    """All that the machine, its container and `ulimit` allow, so that other work is no factor."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    asked = (resource.getrlimit(limit)[0] for limit in (resource.RLIMIT_AS, resource.RLIMIT_RSS))
    return min(limits + [size for size in asked if size != resource.RLIM_INFINITY])


def check_memory(spec: Spec, planned: Planned, case: Case, binding: Binding | None) -> None:
    """`binding` is None for a graph."""
    if planned.elements > HUGE and (size := _least_bytes(case, binding)) > _memory():
        (planned.stated or spec).place.fail(
            f"the case {case.id} would run out of memory: it needs at least {size / 2**30:.1f} "
            f"GiB, and this machine allows {_memory() / 2**30:.1f} GiB; make its sizes smaller"
        )


def _least_bytes(case: Case, binding: Binding | None) -> int:
    """Two data sets, and the float64 or int64 copies of the inputs that a reference works on."""
    inputs = [operand for operand in case.subject.inputs if operand.value is None]
    stored = sum(math.prod(operand.shape) * operand.dtype.itemsize for operand in inputs)
    for output in case.subject.outputs:
        accuracy = accuracy_of(binding, output) if binding else None
        is_exact = accuracy is None or accuracy.ulp == (0, 0)
        stored += math.prod(output.shape) * (output.dtype.itemsize if is_exact else _WIDE)
    if binding and (binding.spec.reference.stored or is_worth_cutting(binding)):
        return _DATA_SETS * stored
    widened = sum(math.prod(operand.shape) for operand in inputs if operand.type != "bool")
    return _DATA_SETS * stored + _WIDE * widened
