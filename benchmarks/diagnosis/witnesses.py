"""Builds the cases that the suite lacks, to show whether a term of a condition is needed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from benchmarks.diagnosis.runs import FaultRun, Ran
from tvcheck.diagnosis.data_sets import data_names
from tvcheck.diagnosis.experiments.generator import Generator, Order, Untestable
from tvcheck.diagnosis.terms import Condition, Facts
from tvcheck.harness.trial import Trial

_STARTS, _A_START, _DATA_SETS = 2, 4, 3


def built_witnesses(
    generator: Generator, run: FaultRun, failing: Sequence[Ran], stated: Condition, wider: Condition
) -> Iterator[tuple[str, bool]]:
    """Yield the id of each case that only the wider condition takes in, and whether it fails.

    They lie beside failures that the diagnosis never saw, and have those failures' data sets.
    """
    right = run.cases.harness(run.fault.unfaulted, run.fault.precision)
    for ran in sorted(failing, key=lambda ran: ran.entry.elements)[:_STARTS]:
        _, mode, outcome = ran.failures[0]
        with suppress(Untestable):
            near = generator.around(generator.find(ran.entry.address, outcome.data))
            near = [c for c in near if _meets(c.facts, wider) and not _meets(c.facts, stated)]
            orders = [Order(c.number, 0, _DATA_SETS) for c in near[:: len(near) // _A_START + 1]]
            built = generator.build(orders, data_names(outcome)).values()
            for part, index in (each.address for each in built if each.has_data):
                case = generator.built.read(generator.built.parts[part]).case(index)
                if run.harness.partners:
                    run.harness.partners.take_from(case.op)
                status = Trial(run.harness, case).run(mode).status
                is_fair = Trial(replace(right, diagnose=False), case).run("plain").status == "pass"
                if is_fair and status in ("pass", "fail"):
                    yield case.id, status == "fail"


def _meets(facts: Facts, condition: Condition) -> bool:
    return any(all(term.holds(facts) for term in clause) for clause in condition)
