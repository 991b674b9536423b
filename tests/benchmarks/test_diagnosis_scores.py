"""The benchmark of the diagnosis must tell a true statement from a false one."""

import sys
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from building import build, write_spec
from sweeps import write_sweep
from tvcheck.compare import wrong_values
from tvcheck.diagnosis.experiments.generator import Generator
from tvcheck.diagnosis.experiments.record import Experiments
from tvcheck.diagnosis.groups import diagnose
from tvcheck.diagnosis.terms import Term
from tvcore.model.expected import Expected
from tvcore.suite.reader import Suite

# The benchmarks are not an installed package.
with pytest.MonkeyPatch.context() as patch:
    patch.setattr(sys, "path", [str(Path(__file__).parents[2]), *sys.path])
    conditions, faults, instead, pairs, patterns, runs, singles = (
        import_module(f"benchmarks.diagnosis.{name}")
        for name in ("conditions", "faults", "instead", "pairs", "patterns", "runs", "singles")
    )

INT32, TAIL = Term("type", "==", "int32"), Term("input.shape[-1]", "not a multiple of", 8)


class Doubling:
    def __init__(self, triggers=lambda node: False, spoil=None):
        self.triggers, self.spoil = triggers, spoil

    def prepare(self, node):
        def kernel(inputs, outputs):
            if self.triggers(node):
                self.spoil(2 * inputs[0], outputs[0])
            else:
                outputs[0][...] = 2 * inputs[0]

        return kernel


def planted(cases, triggers, spoil, unfaulted=None):
    fault = faults.Planted(
        "own",
        spoil.__name__,
        ("double",),
        ("plain",),
        lambda: Doubling(triggers, spoil),
        lambda case: triggers(case.subject),
        unfaulted or Doubling(),
    )
    return runs.FaultRun(cases, fault)


def has_int32_tail(node):
    return node.inputs[0].type == "int32" and node.inputs[0].shape[1] % 8 > 0


def skips_the_tail(right, output):
    end = right.shape[1] // 8 * 8
    output[:, :end] = right[:, :end]


def negates(right, output):
    output[...] = -right


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return runs.Cases(Suite.open(write_sweep(tmp_path_factory.mktemp("sweep"))))


@pytest.fixture(scope="module")
def tail(cases):
    run = planted(cases, has_int32_tail, skips_the_tail)
    seen, held_out = runs.halves(run.sample())
    [group] = diagnose(cases.suite, runs.results_of(seen))
    return run, group, {ran.entry for ran in seen}, held_out


def test_the_halves_share_no_case_and_each_has_half_of_the_failures(tail):
    _, group, seen, held_out = tail
    assert seen.isdisjoint(ran.entry for ran in held_out) and len(seen) == len(held_out) == 72
    # Seven of the nine widths have a tail, each in 8 cases of int32.
    assert group.failing == sum(bool(ran.failures) for ran in held_out) == 28


@pytest.mark.parametrize(
    ("clauses", "flaw"),
    [
        ([(INT32, TAIL)], ""),
        ([()], "no condition"),
        ([(INT32,)], "too wide"),
        ([(INT32, TAIL, Term("input.shape[-1]", "<", 21))], "too narrow"),
        ([(INT32, TAIL, Term("pad[0]", "<", 2))], "needless term"),
        ([(INT32, TAIL, Term("kind", "==", "int"))], "needless term"),
        ([(INT32, TAIL), (INT32, Term("input.shape[-1]", "==", 3))], "needless term"),
    ],
)
def test_a_condition_is_judged_by_the_unseen_cases(tail, clauses, flaw):
    run, group, seen, held_out = tail
    stated = replace(group, condition=tuple(clauses))
    assert conditions.judge_condition(stated, run, seen, held_out).flaw == flaw


def test_a_pattern_is_weak_if_it_names_no_place_and_no_arithmetic():
    def is_weak(text):
        return singles.Statement("pattern", text, 1, 1).is_weak

    assert is_weak(f"{wrong_values.LEANING} low")
    assert not is_weak("index 0 of axis 0 is always right; off by one, always too low")


def test_always_is_a_condition_like_any_other(tail):
    run, group, seen, held_out = tail
    stated = replace(group, condition=((),), experiments=Experiments(doubt=""))
    assert conditions.judge_condition(stated, run, seen, held_out).flaw == "too wide"


def test_a_term_that_no_case_of_the_suite_breaks_is_tried_on_new_ones(tmp_path):
    spec = """
        op: abs
        types: [{T: int32}]
        vary: {M: {values: [2, 3, 4, 5], up_to: 9}, K: tails}
        inputs: {input1: "T[M, K]"}
        outputs: {output: "T[M, K]"}
        limits: {input1: -100..100}
        accuracy: exact
    """
    suite = build(tmp_path / "suite", write_spec(tmp_path, spec), "--tier", "smoke")
    rare = Term("M", "<", 8)

    def flaw(limit, *terms):
        def backend(node, inputs):
            return abs(inputs[0]) + (len(inputs[0]) < limit)

        def right(node, inputs):
            return abs(inputs[0])

        fault = faults.Planted("", "", ("abs",), ("plain",), lambda: backend, bool, right)
        run = runs.FaultRun(runs.Cases(suite), fault)
        operator = run.cases.operator("abs")
        held_out = list(run.on(operator.meeting(((rare,),))[:2]))
        seen = {*operator.entries} - {ran.entry for ran in held_out}
        [group] = diagnose(suite, runs.results_of(held_out))
        stated = replace(group, condition=(terms,))
        return conditions.judge_condition(stated, run, seen, held_out, generator).flaw

    with closing(Generator(suite)) as generator:
        assert flaw(8, rare) == ""
        assert flaw(99, rare) == "too narrow"
        assert flaw(8, rare, Term("kind", "==", "int")) == "needless term"


@pytest.mark.parametrize(
    ("words", "is_true"),
    [
        ("only the tail of the last axis is wrong, after its last full tile of 8", True),
        ("only the tail of the last axis is wrong, after its last full tile of 4", False),
        ("only the part from index 8 of the last axis is wrong; never written (in 9 of 10)", True),
        ("index 0 of the last axis is always right; zero in place of the result", False),
        ("only the last index of the last axis is wrong", False),
        ("index 0 of axis 0 is always right", False),
        (wrong_values.LEAKY, True),
        (wrong_values.UNSTEADY, False),
        (wrong_values.STALE, False),
        ("off by one, always too low", False),
        ("it writes to an input", False),
    ],
)
def test_a_pattern_is_held_against_the_wrong_elements(cases, tail, words, is_true):
    assert patterns.holds(words, failure_of(cases, tail[0])) is is_true


def failure_of(cases, run):
    [ran] = run.on(e for e in cases.operator("double").entries if "int32/3x12,pad=0-0" in e.id)
    return patterns.Failure(run.harness, cases.case(ran.entry), ran.failures[0])


def test_wrong_values_are_not_taken_for_unwritten_ones(cases):
    failure = failure_of(cases, planted(cases, has_int32_tail, negates))
    stated = "the sign is flipped", "never written", wrong_values.LEAKY
    assert [patterns.holds(words, failure) for words in stated] == [True, False, False]


def test_every_way_of_being_wrong_has_a_check_and_other_words_have_none():
    for words in wrong_values.ORDER:
        assert patterns.check_of(
            words + ": about 9 bits are right" * (words == wrong_values.IMPRECISE)
        )
    with pytest.raises(patterns.Unchecked):
        patterns.check_of("wrong on Mondays")


def test_a_prediction_must_be_nearer_than_the_right_value_and_within_rounding():
    expected = Expected("output", "float32", np.ones(5), np.full(5, 1e-6))
    actual = np.array([1, 3, 3, np.nan, 1.001], np.float32)
    predicted = np.array([7, 3.000001, 2.9, np.nan, 1])
    with np.errstate(all="ignore"):
        assert instead.matches(expected, actual, predicted).tolist() == [True, False, True, False]


def test_a_fault_is_scored_from_its_diagnosis_to_its_statements(cases):
    run = planted(cases, has_int32_tail, negates)
    found = singles.score(run, run.sample(48), None)
    assert found.condition.flaw == ""
    assert [(each.kind, each.is_true) for each in found.statements] == [
        ("pattern", True),
        ("computed", True),
    ]


def test_a_failure_that_the_unfaulted_kernel_has_too_is_left_out(cases):
    run = planted(cases, has_int32_tail, negates, Doubling(has_int32_tail, negates))
    assert not any(ran.failures for ran in run.on(cases.operator("double").entries[:20]))


def test_a_pair_is_told_apart_only_by_two_causes_that_match_its_faults(cases, tail):
    other = planted(cases, lambda node: node.inputs[0].shape[1] == 16, negates)
    [pair] = pairs.pairs_of({run.fault: run.sample() for run in (tail[0], other)})
    first, second = groups = pair.diagnose(cases.suite)
    assert pair.is_told_apart(groups)
    assert not pair.is_told_apart([replace(first, results=first.results + second.results)])
    assert not pair.is_told_apart([first, replace(second, results=second.results[:8])])
