"""Recipes that a suite leaves unchecked are named with the reason, and no others are."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from tiny_suites import ADD, ADD_INVALID, CHAIN, CLAMP_NARROW, GREATER, LOOP, operand, write_suite
from tvcheck.backends.opencl.user_kernels.backend import Kernels
from tvcheck.backends.opencl.user_kernels.recipes import read_recipes
from tvcheck.backends.opencl.user_kernels.usage import RecipeUsage
from tvcheck.backends.usage import unused_kernels
from tvcore.errors import UserError
from tvcore.suite.reader import PartReader, Suite

KEYS = {"entry": "mine", "op": "add", "types": "int32", "args": "[input1, output]", "global": "1"}
CLAMP = {"op": "clamp", "types": "int8"}


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return Suite.open(write_suite(tmp_path_factory.mktemp("usage") / "suite"))


@pytest.fixture
def unused(tmp_path, suite, monkeypatch):
    """Writes a recipe for each set of changed keys, and returns what is said of them."""
    monkeypatch.chdir(tmp_path)

    def judge(*recipes, cases=None):
        for name, changes in zip("abc", recipes, strict=False):
            write_recipe(Path("k", name), changes)
        judged = Suite.open(write_suite(tmp_path / "suite", cases)) if cases else suite
        return unused_kernels(list(map(RecipeUsage, read_recipes(Path("k")))), judged)

    return judge


def write_recipe(stem, changes):
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".cl").write_text("kernel void mine(global int *a, global int *b) {}")
    lines = [f"{key}: {value}\n" for key, value in (KEYS | changes).items()]
    stem.with_suffix(".yaml").write_text("".join(lines))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"op": "clmap"}, 'never runs: unknown operator "clmap"; did you mean "clamp"'),
        ({"op": "conv2d"}, "the suite has no conv2d; .*tvgen build --op conv2d"),
        ({"op": "zzz"}, "build the suite with its spec"),
        ({"types": "int16"}, "no add case has its types"),
        ({"when": "[output.rank < 3, output.size > 99]"}, '"output.size > 99" holds for no add'),
        ({"when": "output.shape[7] > 1"}, "never runs: k/a.yaml:6:7: .*out of range"),
        (CLAMP | {"when": "nan_mode == PROPOGATE"}, 'holds for no .*did you mean "PROPAGATE"'),
        (CLAMP | {"when": "nan_mode != PROPOGATE"}, 'not checked as meant.*mean "PROPAGATE"'),
        (CLAMP | {"when": "nan_mode in (PROPAGATE, IGNOER)"}, 'did you mean "IGNORE"'),
        (CLAMP | {"defines": "{SKIP: nan_mode == 'ignore'}"}, 'did you mean "IGNORE"'),
        ({"op": "add, clmap"}, 'never runs for clmap: .*did you mean "clamp"'),
        ({"op": "add, conv2d"}, "never runs for conv2d: the suite has no conv2d"),
        ({"types": "int32, int8"}, "never runs on int8: no add case of that type"),
        ({"types": "{input2: [int32, int8]}"}, "never runs on int8"),
        ({"op": "add, clamp"}, "never runs for clamp: no clamp case has its types"),
        ({"args": "[output, output.base]"}, "never runs: one buffer is passed both"),
        ({"args": "[input1, input2, output.base]", "modes": "inplace"}, "in the mode inplace"),
    ],
    ids=lambda each: str(each)[:40],
)
def test_an_unchecked_recipe_is_named_with_the_reason(unused, changes, words):
    (sentence,) = unused(changes)
    assert sentence.startswith("k/a.yaml:1: mine ") and re.search(words, sentence)


@pytest.mark.parametrize(
    "recipes",
    [
        [{}],
        [{"when": "output.rank == 1"}, {}],
        [{}, {"op": "add, greater", "types": "int32, bool"}],
        [CLAMP | {"when": "[nan_mode != IGNORE, output.type != FP16, op == 'clamp']"}],
        [{"args": "[input1.base, input2, output.base]", "modes": "inplace"}],
    ],
    ids=lambda each: str(each)[:40],
)
def test_recipes_that_run_are_not_blamed(unused, recipes):
    assert unused(*recipes) == []


def test_a_recipe_with_a_slip_in_its_ending_is_refused(unused):
    write_recipe(Path("k/fast"), {})
    Path("k/fast.yaml").rename("k/fast.yam")
    with pytest.raises(UserError, match=r"fast.yam: only .yaml and .yml"):
        unused({})


def test_the_recipe_that_shadows_another_is_named(unused):
    (sentence,) = unused({}, {"entry": "fast", "when": "output.rank == 2"})
    assert sentence.startswith("k/b.yaml:1: fast never runs: k/a.yaml:1: mine comes first")


def test_invalid_cases_and_empty_outputs_check_no_kernel(unused):
    assert "no valid case of add" in unused({}, cases=[ADD_INVALID])[0]
    empty = replace(ADD.subject, outputs=(operand("output", [0]),))
    expected = replace(ADD.data[0].outputs[0], value=ADD.data[0].outputs[0].value.ravel()[:0])
    case = replace(
        ADD, subject=empty, data=(replace(ADD.data[0], outputs=(expected,)),), inplace=()
    )
    assert "empty outputs" in unused({}, cases=[case])[0]


def test_a_node_in_a_graph_counts_only_if_the_whole_graph_is_taken(unused):
    greater = {"op": "greater", "types": "int32, bool"}
    assert len(unused({}, cases=[LOOP, CHAIN])) == 1
    assert len(unused({}, greater | {"when": "false"}, cases=[LOOP])) == 2
    assert unused({}, greater, cases=[LOOP]) == []


def test_a_users_enum_value_is_a_slip_only_if_it_is_near_one_in_the_suite(unused):
    node = replace(ADD.subject, op="blend", attrs={"edge": "MIRROR"})
    cases = [replace(ADD, id="blend/int32/a", subject=node)]
    assert unused({"op": "blend", "when": "edge in (MIRROR, WRAP)"}, cases=cases) == []
    assert 'mean "MIRROR"' in unused({"op": "blend", "when": "edge != MIROR"}, cases=cases)[0]


def test_a_damaged_part_blames_no_kernel(tmp_path):
    suite = Suite.open(write_suite(tmp_path / "suite", [ADD, GREATER, CLAMP_NARROW]))
    (suite.folder / suite.parts[0].tensors).unlink()
    write_recipe(tmp_path / "k" / "a", {})
    write_recipe(tmp_path / "k" / "b", {"op": "clamp"})
    (sentence,) = Kernels(tmp_path / "k").unused_kernels(suite)
    assert "b.yaml:1: mine never runs" in sentence


def test_reading_stops_once_every_recipe_has_a_case(unused, monkeypatch):
    read, case = [], PartReader.case
    monkeypatch.setattr(PartReader, "case", lambda *given: read.append(given) or case(*given))
    assert unused({}, CLAMP) == [] and len(read) == 2


def test_recipes_in_sub_folders_are_read_last_and_other_yaml_is_left_alone(tmp_path):
    for stem in ("z", "deep/er/a", "_later/a", ".git/a", "failure/backend/a"):
        write_recipe(tmp_path / stem, {})
    (tmp_path / "failure" / "repro.py").touch()
    (tmp_path / "deep" / "spec.yaml").write_text("op: add\n")
    (tmp_path / "deep" / "listed.yml").write_text(
        f"- {{source: ../z.cl, {', '.join(f'{key}: {value}' for key, value in KEYS.items())}}}"
    )
    paths = [recipe.path for recipe in read_recipes(tmp_path)]
    assert paths == [tmp_path / name for name in ("z.yaml", "deep/listed.yml", "deep/er/a.yaml")]


@pytest.mark.parametrize("key", ["entry", "op", "types", "args", "global", "source"])
def test_a_misspelt_key_does_not_hide_a_recipe_in_a_sub_folder(key, tmp_path):
    write_recipe(tmp_path / "z", {})
    (tmp_path / "deep").mkdir()
    text = "".join(f"{name}: {value}\n" for name, value in (KEYS | {"source": "../z.cl"}).items())
    (tmp_path / "deep" / "a.yaml").write_text(text.replace(f"{key}:", f"{key}x:"))
    with pytest.raises(UserError, match=f'did you mean "{key}"'):
        read_recipes(tmp_path)
