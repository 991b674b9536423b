"""The costly modes run on a share of the cases, unless `--mode` asks for all."""

import json
from dataclasses import replace

import pytest

from building import DOUBLING, build, cases_of, write_spec
from checking import backend_file, reported, tvcheck
from tvcheck.harness import modes

# Sizes of two classes, 2 to 15 and 16 to 255, all in cases of under 256 elements.
MANY = DOUBLING.replace("[2, 3]", "2..41")
STALE_IN_ONE = """
    class Mine:
        def prepare(self, node):
            seen = {{}}

            def kernel(inputs, outputs):
                total = inputs[0] + inputs[1]
                if len(total) == {size}:
                    # It keeps the arrays, so that fresh ones have other addresses.
                    total = seen.setdefault(inputs[0].ctypes.data, (total, inputs))[0]
                outputs[0][...] = total

            return kernel
"""


def share_of(suite):
    return [case for case in cases_of(suite) if case.data and not case.on_request]


def sizes_in_share(suite):
    return sorted(case.params["N"] for case in share_of(suite))


def built(folder, text, *words):
    return build(folder / "suite", write_spec(folder, text), *words)


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return built(tmp_path_factory.mktemp("share"), MANY)


@pytest.fixture
def stale(suite, tmp_path):
    """A backend that fails only in `repeat`, on a case outside the share."""
    size = min(set(range(8, 42)) - set(sizes_in_share(suite)))
    return backend_file(tmp_path, STALE_IN_ONE.format(size=size), "Mine")


def test_the_share_has_one_case_of_each_class_of_size(suite):
    small, large = sizes_in_share(suite)
    assert 2 <= small < 16 <= large <= 41
    assert {case.on_request for case in cases_of(suite)} == {(), ("repeat", "concurrent")}


def test_each_set_of_types_and_each_option_is_in_the_share(tmp_path):
    text = MANY.replace("- {T: int32}", "- {T: int32}\n  - {T: int16}")
    text = text.replace("2..41", "2..15\n  way: [false, true]")
    share = share_of(built(tmp_path, text))
    found = sorted((case.subject.inputs[0].type, case.params["way"]) for case in share)
    assert found == [(type, way) for type in ("int16", "int32") for way in (False, True)]


def test_a_long_reduced_axis_is_in_the_share_beside_a_long_other_one(tmp_path):
    share = share_of(build(tmp_path / "suite", "--op", "reduce_sum", "--tier", "smoke"))
    valid = [case.params for case in share if not case.rule]
    assert any(params["shape"][params["axis"]] > 256 for params in valid)


def test_stated_cases_and_the_full_tier_are_whole(tmp_path):
    stated = built(tmp_path, MANY + "cases: [{N: 50}, {N: 51}]\n")
    assert sizes_in_share(stated)[1:] == [50, 51]
    assert sizes_in_share(built(tmp_path, MANY, "--tier", "full")) == list(range(2, 42))


def test_another_seed_gives_another_share(suite, tmp_path):
    assert sizes_in_share(built(tmp_path, MANY, "--seed", 1)) != sizes_in_share(suite)


def test_a_default_run_says_what_it_left_out_and_mode_runs_it(suite, stale, tmp_path):
    result, report = reported(tmp_path, suite.folder, "--backend", stale)
    assert (report["summary"]["pass"], report["cases_left_out"]) == (42, {"repeat": 38})
    assert "repeat on 38 cases (--mode runs all)" in result.output
    result, report = reported(tmp_path, suite.folder, "--backend", stale, "--mode", "repeat")
    assert (result.exit_code, report["summary"]["fail"], report["cases_left_out"]) == (1, 1, {})


def test_an_unsupported_case_is_not_counted_as_left_out(suite, tmp_path):
    source = """
        def run(node, inputs):
            if node.inputs[0].shape[-1] > 15:
                raise NotImplementedError
            return inputs[0] + inputs[1]
    """
    _, report = reported(tmp_path, suite.folder, "--backend", backend_file(tmp_path, source))
    assert report["cases_left_out"] == {"repeat": 13}  # Of the sizes 2 to 15, one is in the share.


def test_a_failure_in_the_baseline_runs_again_in_shards_too(suite, stale, tmp_path):
    earlier, words = tmp_path / "earlier.json", (suite.folder, "--backend", stale)
    assert tvcheck(*words, "--mode", "plain,repeat", "--json", earlier).exit_code == 1
    shards = [tmp_path / f"{number}.json" for number in (1, 2)]
    for number, path in enumerate(shards, 1):
        tvcheck(*words, "--baseline", earlier, "--shard", f"{number}/2", "--json", path)
    assert sum(json.loads(path.read_text())["summary"]["fail"] for path in shards) == 1
    result, report = reported(tmp_path, suite.folder, *(f"--merge={path}" for path in shards))
    assert (result.exit_code, report["cases_left_out"]) == (1, {"repeat": 37})


def test_a_known_failure_outside_the_share_is_not_called_stale(suite, stale, tmp_path):
    known = write_spec(tmp_path, "- {op: add, mode: repeat, reason: stale}", "known.yaml")
    _, report = reported(tmp_path, suite.folder, "--backend", stale, "--expect", known)
    assert [entry["stale"] for entry in report["expect"]["entries"]] == [False]


@pytest.mark.parametrize(("mode", "counts"), [("plain", (3, 3)), ("strided", (3, 1))])
def test_the_rerun_line_makes_every_call_of_a_default_run(tmp_path, mode, counts):
    """Cases of 150 and 90,000 elements, with three data sets and with one."""
    cases = share_of(built(tmp_path, DOUBLING + "cases: [{N: 50}, {N: 30000}]\n"))[-2:]
    for case, data_sets, count in zip(cases, (3, 1), counts, strict=True):
        case = replace(case, data=(case.data * 3)[:data_sets], on_request=("repeat",))
        brief, whole = (
            [
                (step.data.name, step.poison, step.arrangement)
                for step in modes.steps(case, mode, is_default_run=is_default_run)
                if isinstance(step, modes.Invoke)
            ]
            for is_default_run in (True, False)
        )
        assert len(brief) == count
        assert set(brief) <= set(whole)
