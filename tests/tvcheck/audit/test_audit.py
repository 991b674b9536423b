"""The library of faults, and what counts as catching one."""

from dataclasses import replace

import numpy as np
import pytest

import tiny_suites as tiny
from tvcheck.audit import parts
from tvcheck.audit.backend import Faulty
from tvcheck.audit.faults import FAULTS
from tvcheck.audit.hunt import Hunter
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
def hunter(smoke):
    return Hunter(smoke, select(smoke, Filter()))


def tiny_hunter(folder, *cases):
    suite = Suite.open(tiny.write_suite(folder / "suite", cases))
    return Hunter(suite, select(suite, Filter()))


def made_up(action, ops=("add",), triggers=lambda _: True, modes=("plain",)):
    changes = {"ops": ops, "triggers": triggers, "modes": modes, "action": action}
    return replace(FAULTS["elementwise_tail_skipped"], **changes)


def run(fault, node, *inputs):
    output = np.full(node.outputs[0].shape, 99, node.outputs[0].dtype)
    Faulty(FAULTS[fault]).prepare(node)([tiny.array(each) for each in inputs], [output])
    return output.tolist()


def test_every_fault_is_described_in_one_line_and_names_real_modes():
    for fault in FAULTS.values():
        assert fault.description.endswith(".") and "\n" not in fault.description, fault.name
        assert fault.modes and set(fault.modes) <= set(MODES), fault.name


def test_the_library_touches_every_operator_and_mode():
    ops = {op for fault in FAULTS.values() for op in fault.ops}
    assert ops - STRUCTURAL == {*OPERATORS, "graph"}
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


def test_the_harness_passes_with_the_fault_switched_off(hunter):
    ops = (*OPERATORS,)
    modes = ("plain", "strided", "inplace")
    finding = hunter.hunt(made_up(lambda k, *_: k.right(), ops, modes=modes))
    assert (finding.status, finding.accident) == ("survived", "")
    assert finding.tried > len(ops)


def test_the_graph_machine_passes_with_no_fault(smoke):
    cases = [tiny.CHAIN, tiny.LOOP, tiny.COUNTER]
    for part in smoke.parts:
        if part.op == "graph":
            cases += map(smoke.read(part).case, range(part.cases))
    for case in cases:
        for mode in ("plain", "repeat"):
            assert Trial(Harness(Backend(Faulty())), case).run(mode).status == "pass", case.id


@pytest.mark.parametrize(
    ("op", "action"),
    [
        ("avg_pool2d", lambda k, *_: parts.pool_means(k, parts.pool_sums(k), parts.pool_counts(k))),
        ("resize", lambda k, *_: parts.resized(k, np.divmod)),
        ("matmul", lambda k, *_: parts.without_terms(k, lambda term: term < 0)),
        ("gemmlowp", lambda k, *_: parts.without_terms(k, lambda term: term < 0)),
        ("conv2d", lambda k, *_: parts.without_terms(k, lambda term: term < 0)),
        ("rescale", lambda k, *_: parts.encoded(k, rounding_shift(*parts.products(k)))),
    ],
)
def test_the_parts_that_faults_are_built_from_are_right(hunter, op, action):
    triggers = FAULTS["rescale_ties_away"].triggers if op == "rescale" else lambda _: True
    finding = hunter.hunt(made_up(action, (op,), triggers))
    assert (finding.status, finding.accident) == ("survived", "")
    assert finding.tried


def test_no_fault_raises_or_is_blamed_for_another_failure(hunter):
    findings = map(hunter.hunt, FAULTS.values())
    assert {each.name: each.accident for each in findings if each.accident} == {}


def test_a_fault_that_raises_is_not_caught(tmp_path):
    finding = tiny_hunter(tmp_path, tiny.ADD).hunt(made_up(lambda k, *_: 1 / 0))
    assert finding.status == "survived"
    assert "ZeroDivisionError" in finding.accident


def test_a_case_that_fails_without_the_fault_catches_nothing(tmp_path):
    wrong = tiny.binary("add", "wrong", {"sums": ([1, 2], [3, 4], [5, 5])})
    finding = tiny_hunter(tmp_path, wrong).hunt(made_up(lambda k, a, b: a - b))
    assert finding.status == "survived"
    assert "without the fault too" in finding.accident


def test_a_hunt_ends_at_the_smallest_case_that_triggers_and_fails(tmp_path):
    hunter = tiny_hunter(tmp_path, tiny.ADD, tiny.ADD_ROW, tiny.ADD_SCALAR)
    finding = hunter.hunt(made_up(lambda k, a, b: a - b, triggers=lambda n: n.inputs[0].shape))
    assert (finding.status, finding.id, finding.tried) == ("caught", tiny.ADD_ROW.id, 1)


@pytest.mark.parametrize("mode", ["concurrent", "inplace"])
def test_faults_of_threads_and_aliasing_pass_a_plain_run(hunter, mode):
    faults = [each for each in FAULTS.values() if each.modes == (mode,)]
    findings = [hunter.hunt(replace(each, modes=("plain",))) for each in faults]
    assert {each.status for each in findings} == {"survived"}


def test_a_race_is_caught_every_time(hunter):
    findings = [hunter.hunt(FAULTS["handles_on_the_workload"]) for _ in range(10)]
    assert {(each.status, each.mode) for each in findings} == {("caught", "concurrent")}


def test_a_tile_past_the_edge_is_caught_by_the_guard(hunter):
    finding = hunter.hunt(FAULTS["whole_tiles_past_the_edge"])
    assert finding.outcome.message.startswith("overrun")
    assert finding.outcome.mismatch is None
