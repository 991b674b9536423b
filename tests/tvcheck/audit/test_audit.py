"""The library of faults, and what counts as catching one."""

import time
from dataclasses import replace

import numpy as np
import pytest

import tiny_suites as tiny
from operator_table import FUSED, LISTED, uses_only_listed
from tvcheck.audit import helpers
from tvcheck.audit.auditor import Auditor
from tvcheck.audit.backend import Faulty
from tvcheck.audit.faults import FAULTS
from tvcheck.backends.cpu.integers import rounding_shift
from tvcheck.backends.cpu.registry import OPERATORS
from tvcheck.harness.adapter import Backend
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcore import Node
from tvcore.model.interpreter import STRUCTURAL
from tvcore.suite.reader import Suite
from tvcore.suite.selection import MODES, Filter, select


@pytest.fixture(scope="module")
def auditor(smoke):
    return Auditor(smoke, list(filter(uses_only_listed, select(smoke, Filter()))))


def tiny_auditor(folder, *cases):
    suite = Suite.open(tiny.write_suite(folder / "suite", cases))
    return Auditor(suite, select(suite, Filter()))


def made_up(action, ops=("add",), triggers=lambda _: True, modes=("plain",)):
    changes = {"ops": ops, "triggers": triggers, "modes": modes, "action": action}
    return replace(FAULTS["elementwise_tail_skipped"], **changes)


def run(fault, node, *inputs):
    output = np.full(node.outputs[0].shape, 99, node.outputs[0].dtype)
    Faulty(FAULTS[fault]).prepare(node)([tiny.array(values) for values in inputs], [output])
    return output.tolist()


def test_every_fault_is_described_in_one_line_and_names_real_modes():
    for fault in FAULTS.values():
        assert fault.description.endswith(".") and "\n" not in fault.description, fault.name
        assert fault.modes and set(fault.modes) <= set(MODES), fault.name


def test_the_library_touches_every_listed_operator_and_mode():
    ops = {op for fault in FAULTS.values() for op in fault.ops}
    assert {*LISTED, "graph"} - FUSED - STRUCTURAL <= ops - STRUCTURAL <= {*OPERATORS, "graph"}
    assert {mode for fault in FAULTS.values() for mode in fault.modes} == set(MODES)


def test_a_fault_shows_where_it_triggers_and_nowhere_else():
    five, four = tiny.binary_node("add", [5]), tiny.binary_node("add", [4])
    assert run("elementwise_tail_skipped", five, [1] * 5, [2] * 5) == [3, 3, 3, 3, 99]
    assert run("elementwise_tail_skipped", four, [1] * 4, [2] * 4) == [3, 3, 3, 3]


def test_an_iterator_that_is_not_rewound_runs_on_into_the_next_rows():
    inputs = tiny.operand("input1", [2, 2, 2]), tiny.operand("input2", [2, 1, 2])
    node = Node("add", {}, inputs, (tiny.operand("output", [2, 2, 2]),))
    found = run("iterators_not_rewound", node, np.zeros((2, 2, 2)), [[[1, 2]], [[3, 4]]])
    assert found == [[[1, 2], [3, 4]], [[1, 2], [3, 4]]]


def test_the_harness_passes_with_the_fault_switched_off(auditor):
    ops = (*OPERATORS,)
    modes = ("plain", "strided", "inplace")
    finding = auditor.try_fault(made_up(lambda call, *_: call.right(), ops, modes=modes))
    assert (finding.status, finding.accident) == ("survived", "")
    assert finding.tried > len(ops)


def test_the_graph_interpreter_passes_with_no_fault(smoke):
    cases = [tiny.CHAIN, tiny.LOOP, tiny.COUNTER]
    for entry in filter(uses_only_listed, select(smoke, Filter(("graph",)))):
        part, index = entry.address
        cases.append(smoke.read(smoke.parts[part]).case(index))
    for case in cases:
        for mode in ("plain", "repeat"):
            assert Trial(Harness(Backend(Faulty())), case).run(mode).status == "pass", case.id


@pytest.mark.parametrize(
    ("op", "action"),
    [
        (
            "avg_pool2d",
            lambda call, *_: helpers.pool_means(
                call, helpers.pool_sums(call), helpers.pool_counts(call)
            ),
        ),
        ("resize", lambda call, *_: helpers.resized(call, np.divmod)),
        ("matmul", lambda call, *_: helpers.without_terms(call, lambda term: term < 0)),
        ("gemmlowp", lambda call, *_: helpers.without_terms(call, lambda term: term < 0)),
        ("conv2d", lambda call, *_: helpers.without_terms(call, lambda term: term < 0)),
        (
            "rescale",
            lambda call, *_: helpers.rescale_output(
                call, rounding_shift(*helpers.rescale_products(call))
            ),
        ),
    ],
)
def test_the_helpers_that_faults_are_built_from_are_right(auditor, op, action):
    triggers = FAULTS["rescale_ties_away"].triggers if op == "rescale" else lambda _: True
    finding = auditor.try_fault(made_up(action, (op,), triggers))
    assert (finding.status, finding.accident) == ("survived", "")
    assert finding.tried


def test_no_fault_raises_or_is_blamed_for_another_failure(auditor):
    findings = map(auditor.try_fault, FAULTS.values())
    assert {finding.name: finding.accident for finding in findings if finding.accident} == {}


def test_a_fault_that_raises_is_not_caught(tmp_path):
    finding = tiny_auditor(tmp_path, tiny.ADD).try_fault(made_up(lambda call, *_: 1 / 0))
    assert finding.status == "survived"
    assert "ZeroDivisionError" in finding.accident


def test_a_case_that_fails_without_the_fault_catches_nothing(tmp_path):
    wrong = tiny.binary("add", "wrong", {"sums": ([1, 2], [3, 4], [5, 5])})
    finding = tiny_auditor(tmp_path, wrong).try_fault(made_up(lambda call, a, b: a - b))
    assert finding.status == "survived"
    assert "without the fault too" in finding.accident


def test_an_audit_ends_at_the_smallest_case_that_triggers_and_fails(tmp_path):
    auditor = tiny_auditor(tmp_path, tiny.ADD, tiny.ADD_ROW, tiny.ADD_SCALAR)
    finding = auditor.try_fault(
        made_up(lambda call, a, b: a - b, triggers=lambda n: n.inputs[0].shape)
    )
    assert (finding.status, finding.id, finding.tried) == ("caught", tiny.ADD_ROW.id, 1)


@pytest.mark.parametrize("mode", ["concurrent", "views", "inplace"])
def test_faults_of_threads_views_and_aliasing_pass_a_plain_run(auditor, mode):
    faults = [fault for fault in FAULTS.values() if fault.modes == (mode,)]
    findings = [auditor.try_fault(replace(fault, modes=("plain",))) for fault in faults]
    assert {finding.status for finding in findings} == {"survived"}


def test_only_a_first_call_shows_a_race_on_first_use(tmp_path):
    def races(call, a, b):
        if not call.shared:
            call.shared["offset"] = 1
            time.sleep(0.1)
            call.shared["offset"] = 0
        return a + b + call.shared["offset"]

    auditor = tiny_auditor(tmp_path, tiny.ADD, tiny.ADD_ROW, tiny.ADD_SCALAR)
    finding = auditor.try_fault(made_up(races, modes=("concurrent",)))
    assert (finding.status, finding.id, finding.tried) == ("caught", tiny.ADD.id, 3)


def test_a_race_is_caught_every_time(auditor):
    findings = [auditor.try_fault(FAULTS["handles_on_the_workload"]) for _ in range(10)]
    assert {(finding.status, finding.mode) for finding in findings} == {("caught", "concurrent")}


def test_a_tile_past_the_edge_is_caught_by_the_guard(auditor):
    finding = auditor.try_fault(FAULTS["whole_tiles_past_the_edge"])
    assert finding.outcome.message.startswith("overrun")
    assert finding.outcome.mismatch is None
