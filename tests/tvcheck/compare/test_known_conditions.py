"""The key `when` of a known failure."""

from dataclasses import replace
from pathlib import Path

import pytest

from checking import tvcheck
from planted import BACKEND, plant, spot
from tiny_suites import ADD, ADD_INVALID, ADD_ROW, CHAIN, CLAMP_NARROW, CLAMP_WIDE, write_suite
from tvcheck.compare.known_failures import read_known_failures
from tvcheck.results.outcome import Outcome
from tvcore.errors import UserError
from tvcore.suite.reader import Suite
from tvcore.userfiles.node_expression import NodeExpression

ONE, MANY = replace(ADD, params={"N": 1}), replace(ADD_ROW, params={"N": 12, "pad": [0, 2]})
CASES = ONE, MANY, ADD_INVALID, CLAMP_NARROW, CLAMP_WIDE, CHAIN
EXPECT = "--expect", "known.yaml"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_suite(Path("vectors"), CASES)


def expect(*lines):
    Path("known.yaml").write_text("\n  ".join(["- reason: r", *lines]))


def covered(*lines):
    """The cases that an entry speaks of. In the graph, a node of add is wrong."""
    expect(*lines)
    known = read_known_failures(Path("known.yaml"))
    known.settle_conditions(Suite.open(Path("vectors")))
    outcomes = {case: Outcome("fail", node="sum = add" * (case is CHAIN)) for case in CASES}
    return [case for case in CASES if known.concerning(case, "plain", outcomes[case])]


@pytest.mark.parametrize(
    ("lines", "cases"),
    [
        (["op: add", "when: N > 1"], [MANY]),
        (["op: add", "when: [N > 1, 'pad == [0, 2]']"], [MANY]),
        (["op: add", "when: [N > 1, N < 5]"], []),
        (["op: add", "when: N > 1, pad == [0, 2]"], [MANY]),
        (["op: add", f"id: '{MANY.id}'", "when: pad[1] == 2"], [MANY]),
        (["op: add", "when: output.type == int32"], [ONE, MANY, CHAIN]),
        (["op: add", "when: output.type != INT32"], []),
        (["op: add", "when: output.type != i32"], []),
        (["op: clamp", "when: min_val < -2 and input.rank == 1"], [CLAMP_WIDE]),
        (["op: graph", "when: len(inputs) > 0"], [CHAIN]),
        (["op: conv2d", "when: IC > 1"], []),
    ],
)
def test_a_condition_reads_parameters_attributes_and_operands(lines, cases):
    assert covered(*lines) == cases


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["op: add", "when: n > 1"], ':3:9: in "n > 1": for add, unknown name "n"; choose .* N'),
        (["op: add", "when: N > 1 or n > 1"], 'unknown name "n"'),
        (["op: add", "when: output.shap[0] > 1"], 'did you mean "shape"'),
        (["op: add", "when: output.strides[0] > 1"], 'unknown field "strides"'),
        (["op: add", "when: output.shape[7] > 1"], "out of range, for add of"),
        (["op: add", "when: output.type != 'floatt32'"], 'did you mean "float32"'),
        (["op: clamp", "when: nan_mode != IGNOR"], 'did you mean "IGNORE"'),
        (["op: add", "when: N"], "the number 1 is not true or false"),
        (["op: add", "when: output.type == float16 or bfloat16"], "bfloat16 alone is no"),
        (["op: add", "when: N > 1 and pad != 0"], "is never equal to the number 0"),
        (["op: add", "when: [N == 1, N == 12]"], r"write N in \[1, 12\]"),
        (["op: add", "when: ! (N > 1)"], "for a tag"),
        (["op: clamp", "when: output.type != 'whatever'"], 'unknown value "whatever"'),
        (["op: add", "when: type != fp16"], r"as in outputs\[0\].type"),
        (["op: conv2d", "when: output.type != fp64"], 'unknown type "fp64"'),
        (["op: add", "when: N > 99 and output.type in [flaot16]"], 'did you mean "float16"'),
        (["op: add", "when: N = 1"], "cannot read"),
        (["op: add", "when:"], "this has no value"),
        (["id: add/*", "when: N > 1"], "add the key op"),
    ],
)
def test_a_mistake_is_named(lines, words):
    with pytest.raises(UserError, match=words):
        covered(*lines)


def test_a_condition_that_slipped_into_the_reason_is_refused():
    Path("known.yaml").write_text("- op: add\n  reason: >\n    wide\n    when: N > 1")
    with pytest.raises(UserError, match='"when:" is part of the reason'):
        read_known_failures(Path("known.yaml"))


def test_a_condition_is_worked_out_once_for_each_case_that_its_entry_selects(monkeypatch):
    tried, holds = [], NodeExpression.holds
    monkeypatch.setattr(NodeExpression, "holds", lambda *a: tried.append(1) or holds(*a))
    others = [f"- {{reason: r, op: add, id: '*/x{n},*', when: N > 1}}" for n in range(50)]
    assert covered("op: clamp", "\n".join(["when: max_val > 3", *others])) == [CLAMP_WIDE]
    assert len(tried) == 2


def test_a_trial_of_the_generator_is_excused_as_its_case_is():
    expect(f"id: '*{ONE.id[3:]}'")
    trial = replace(ONE, id=f"{ONE.id}#12")
    assert read_known_failures(Path("known.yaml")).concerning(trial, "plain", Outcome("fail"))


def test_a_run_and_a_merge_agree_and_a_mistake_stops_both():
    plant({spot(MANY, MANY.data[0].name): "1"})
    assert tvcheck(*BACKEND, "--op=add", "--json=shard.json").exit_code == 1
    for condition, status in (("N > 1", 0), ("N > 12", 1), ("n > 1", 2)):
        expect("op: add", f"when: {condition}")
        assert tvcheck(*BACKEND, "--op=add", *EXPECT).exit_code == status
        assert tvcheck("--merge=shard.json", *EXPECT).exit_code == status
