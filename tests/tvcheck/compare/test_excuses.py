"""An excuse covers only what it states."""

import json
from pathlib import Path

import numpy as np
import pytest

from checking import backend_file, check, with_kernel
from planted import BACKEND, passes, plant, spot, verdict
from tiny_suites import ADD, ADD_FLOAT, ADD_ROW, CHAIN, GREATER, RECIPROCAL, write_suite
from tvcheck.compare import id_index, known_failures
from tvcheck.compare.excuses import Excuses
from tvcheck.compare.known_failures import read_known_failures
from tvcheck.results.outcome import Outcome
from tvcore.suite.selection import Entry

EXPECT = "--expect", "known.yaml"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_suite(Path("vectors"), [ADD, ADD_ROW, CHAIN])


def expecting(*entries):
    Path("known.yaml").write_text("".join(f"- {{reason: r, {keys}}}\n" for keys in entries))
    return Excuses(known=read_known_failures(Path("known.yaml")))


def is_excused(outcome, case, *entries, mode="plain"):
    assert outcome.failed
    return bool(expecting(*entries).combine(case, mode, [outcome]).excuse)


def planted(faults, case=ADD):
    plant(faults)
    space = {}
    exec(Path("mine.py").read_text(), space)
    return check(space["Planted"], case)


@pytest.mark.parametrize(
    ("fault", "needed"),
    [
        ("1", {"fail"}),
        ("skip", {"unwritten"}),
        ("overrun", {"overrun"}),
        ("1 overrun", {"fail", "overrun"}),
        ("skip 1", {"fail", "unwritten"}),
        ("raise", {"crash"}),
    ],
)
def test_each_symptom_must_be_named(fault, needed):
    outcome = planted({spot(ADD, "signs"): fault})
    assert is_excused(outcome, ADD, "op: add") == (needed == {"fail"})
    assert is_excused(outcome, ADD, f"status: [{', '.join(needed)}]")
    assert is_excused(outcome, ADD, *(f"status: {word}" for word in needed))
    every = {"fail", "unwritten", "overrun", "shape", "sanitizer", "crash", "timeout"}
    for word in needed:
        assert not is_excused(outcome, ADD, f"status: [{', '.join(every - {word})}]")


def test_a_computed_value_that_equals_the_poison_is_not_unwritten():
    assert check(with_kernel(lambda i, o: o[0].fill(np.nan)), RECIPROCAL).symptoms == ("values",)
    assert check(with_kernel(lambda i, o: None), RECIPROCAL).symptoms == ("unwritten",)
    # A wrong bool always equals its poison.
    wrong = with_kernel(lambda i, o: np.less_equal(*i, out=o[0]))
    assert check(wrong, GREATER).symptoms == ("values",)
    assert check(with_kernel(lambda i, o: None), GREATER).symptoms == ("unwritten",)


def test_a_wrong_shape_is_not_a_wrong_value():
    outcome = check(lambda node, inputs: inputs[0].ravel(), ADD)
    assert not is_excused(outcome, ADD, "op: add") and is_excused(outcome, ADD, "status: shape")

    class Infers(with_kernel(None)):
        def infer(self, node):
            return [(1,)]

    outcome = check(Infers, ADD, "validate")
    assert not is_excused(outcome, ADD, "op: add", mode="validate")
    assert is_excused(outcome, ADD, "mode: validate", mode="validate")


@pytest.mark.parametrize(
    ("limits", "excused"),
    [
        # 0.75 becomes 1.25, and one ulp of 0.75 is 2**-24. 2.5 becomes -0.
        ("within: 2.5", True),
        ("within: 2.4", False),
        ("within: 10485760 ulp", True),
        ("within: 10485759 ulp", False),
        ("expected: 0.75 to 2.5", True),
        ("expected: 1 to 3", False),
        ("actual: [-0, 1.25]", True),
        ("actual: [0, 1.25]", False),
        ("actual: -1 to 2", True),
        ("actual: nan", False),
    ],
)
def test_an_entry_limits_the_distance_and_the_values(limits, excused):
    def run(node, inputs):
        is_halves = inputs[0][0] == 0.5
        return np.float32([1.25, -0.0, 2]) if is_halves else inputs[0] + inputs[1]

    assert is_excused(check(run, ADD_FLOAT), ADD_FLOAT, f"op: add, {limits}") == excused


def test_a_lost_nan_or_infinity_is_infinitely_far():
    outcome = check(lambda node, inputs: np.nan_to_num(inputs[0] + inputs[1]), ADD_FLOAT)
    assert not is_excused(outcome, ADD_FLOAT, "op: add, within: 1e300")
    values = "expected: [nan, -inf], actual: [0, -3.4028235e38]"
    assert is_excused(outcome, ADD_FLOAT, f"op: add, {values}")


@pytest.mark.parametrize("first", ["1", "overrun", "raise", "abort", "hang"])
def test_later_data_sets_run_after_any_known_failure(first):
    expecting("id: add/int32/2x3, data: small, status: [fail, overrun, crash, timeout]")
    options = *BACKEND, *EXPECT, "-k", "add/", "--timeout", 1 if first == "hang" else 60
    plant({spot(ADD, "small"): first, spot(ADD, "signs"): "1"})
    result = verdict(*options)["results"][0]
    assert (result["data"], result["other_failures"][0]["known"]) == ("signs", "r")
    plant({spot(ADD, "small"): first})
    assert passes(*options)


def test_a_merge_does_not_excuse_a_case_that_its_shard_left_unfinished():
    plant({spot(ADD, "small"): "abort"})
    verdict(*BACKEND)
    Path("r.json").rename("shard.json")
    expecting("status: crash")
    assert "did not run" in verdict("--merge=shard.json", *EXPECT)["results"][0]["message"]


def test_a_report_without_symptoms_gets_them_from_its_words():
    plant({spot(ADD, "signs"): "overrun"})
    expecting("op: add, status: overrun")
    report = verdict(*BACKEND, *EXPECT)
    del report["verdict"], report["results"][0]["symptoms"]
    Path("shard.json").write_text(json.dumps(report))
    assert passes("--merge=shard.json", *EXPECT)
    expecting("op: add")
    assert not passes("--merge=shard.json", *EXPECT)


def test_a_nodes_excuse_leaves_the_rest_of_its_graph_to_be_judged():
    # The sum on "small" is [11, 22], and sub gets that even where add is wrong.
    assert is_excused(planted({"add (2,) 1": "1"}, CHAIN), CHAIN, "op: add")
    for fault in ("1", "raise"):
        outcome = planted({"add (2,) 1": fault, "sub (2,) 11": "1"}, CHAIN)
        assert not is_excused(outcome, CHAIN, "op: add, status: [fail, crash]")
        assert is_excused(outcome, CHAIN, "op: [add, sub], status: [fail, crash]")


def test_a_nodes_excuse_never_covers_a_graph_that_ran_whole():
    class Whole:
        def prepare(self, node):
            return lambda inputs, outputs: outputs[0].fill(5)

        def prepare_graph(self, graph):
            return lambda inputs, outputs: outputs[0].fill(1000)

        def differences(self, node, inputs):
            yield {"reason": "r", "source": "s"}

    outcome = check(Whole, CHAIN)
    assert outcome.node == "sum = add" and not is_excused(outcome, CHAIN, "op: add")
    assert is_excused(outcome, CHAIN, "op: graph")


def test_under_require_only_known_failures_count_and_never_for_an_unsupported_case():
    plant({spot(ADD, "small"): "1"})
    Path("own.yaml").write_text("add: {int32: {ulp: 1}}")
    expecting("op: add, source: the manual")
    for excuse in (("--tolerances", "own.yaml"), EXPECT):
        assert passes(*BACKEND, *excuse)
        Path("r.json").rename("shard.json")
        assert not passes(*BACKEND, *excuse, "--require=PRO-INT")
        assert not passes("--merge=shard.json", *EXPECT, "--require=PRO-INT")
    expecting("op: add, status: [fail, crash, unwritten, shape]")
    assert passes(*BACKEND, *EXPECT, "--require=PRO-INT")
    plant({spot(ADD): "decline"})
    assert not passes(*BACKEND, *EXPECT, "--require=PRO-INT")


@pytest.mark.parametrize("mode", ["plain", "repeat"])
def test_a_node_that_was_taken_cannot_be_declined(mode):
    source = f"""
        calls = []
        def run(node, inputs):
            calls.append(node)
            if len(calls) > {1 if mode == "plain" else 3}:
                raise NotImplementedError("no negative values")
            return inputs[0] + inputs[1]
    """
    results = verdict("--backend", backend_file(Path(), source), "-k", ADD.id)["results"]
    first = next(result for result in results if result["status"] != "pass")
    assert (first["mode"], first["status"]) == (mode, "crash")
    assert first["message"] == "it declines a node that it had taken\nno negative values"


def test_a_result_meets_only_the_entries_that_could_match_it(monkeypatch):
    ids = [f"add/int32/x{number}" for number in range(1000)]
    excuses = expecting(*(f"id: '{form}'" for id in ids for form in (id, f"*{id[4:]},*")))
    tried = []
    matches, concerns = id_index._matches, known_failures.KnownFailure.concerns
    monkeypatch.setattr(id_index, "_matches", lambda *given: tried.append(1) or matches(*given))
    monkeypatch.setattr(
        known_failures.KnownFailure, "concerns", lambda *given: tried.append(1) or concerns(*given)
    )
    failure = Outcome("fail", symptoms=("values",))
    for id, excused in (("add/int32/x7", 1), ("sub/int32/x71,y", 1), ("add/int32/x1000", 0)):
        entry = Entry((0, 0), id, id[:3], (), frozenset(), 1, ("plain",), ())
        assert excuses.mark(entry, "plain", failure).known == "r" * excused
    assert len(tried) < 20
