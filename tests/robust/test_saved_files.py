"""Files as people save them, and types as people spell them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from building import DOUBLING, build, cases_of, files_of, tvgen, write_spec
from checking import backend_file, reported, tvcheck
from tiny_suites import ADD, ADD_FLOAT, write_suite
from tvcheck.backends.opencl.user_kernels.recipes import read_recipes
from tvcheck.compare.known_failures import read_known_failures
from tvcheck.compare.tolerances import read_tolerances
from tvcore.errors import UserError
from tvcore.model.types import element_type

WAYS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16, high byte first": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "no last line end": lambda text: text.rstrip().encode(),
    "blanks at the ends": lambda text: text.replace("\n", " \t\n\n").encode(),
}
RECIPE = """\
# Écrit à la main.
entry: add
op: add
types: [float32]
when: input1.type == 'float32'
args: [input1]
global: [4]
source: add.cl
"""


def recipe_in(path):
    (path.parent / "add.cl").touch()
    (recipe,) = read_recipes(path.parent)
    takes = [recipe.takes.admits(each.subject) for each in (ADD_FLOAT, ADD)]
    return recipe.name, takes, [each.text for each in recipe.launches[0].global_size]


def known_in(path):
    return [(each.reason, each.ops) for each in read_known_failures(path).entries]


def tolerance_in(path):
    return str(read_tolerances(path).find("exp", "float32"))


# A file, its reader, what it means, and another way to write it.
KINDS = {
    "tolerances": (
        "# Écrit à la main.\nexp:\n  float32: {ulp: 4}\n",
        tolerance_in,
        "exp float32: ulp 4",
        {"float32": "FP32", "exp": "EXP"},
    ),
    "known failures": (
        "- reason: déjà vu\n  op: [add]\n",
        known_in,
        [("déjà vu", {"add"})],
        {"[add]": "ADD", "- ": "  "},
    ),
    "recipe": (
        RECIPE,
        recipe_in,
        ("add", [True, False], ["4"]),
        {"[float32]": "f32", "'float32'": "'FP32'", "[4]": "4"},
    ),
}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "mes données").mkdir()
    return tmp_path / "mes données" / "à moi.yml"


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_vendors_file_means_the_same_however_it_is_saved_and_spelled(path, kind, way):
    text, read, meaning, respellings = KINDS[kind]
    for old, new in (("", ""), *respellings.items()):
        path.write_bytes(WAYS[way](text.replace(old, new)))
        assert read(path) == meaning


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a:\n\tb: 1", "2:1: .* use spaces, not tabs"),
        ("a:\n\tb: 1".encode("utf-16"), "2:1: .* use spaces, not tabs"),
        ("a: 1\nb: é\n".encode("cp1252"), "2:1: .* save the file as UTF-8"),
        ("a: 1".encode("utf-16-le"), "1:1: .* save the file as UTF-8"),
        (b"a: 1\n\x1a", "2:1: .* control character"),
        (b"a: &a {ulp: 1}\nb: {<<: *a}", '2:5: "<<" merges nothing'),
        (b"exp: {f32: {ulp: 1}, FP32: {ulp: 2}}", "1:1: float32 is given twice"),
        (b'exp: {"\\e[2J": 1}', r'1:8: unknown key "\\x1b\[2J"'),
    ],
)
def test_what_cannot_be_read_is_named(path, content, message):
    path.write_bytes(content)
    with pytest.raises(UserError, match=f"à moi.yml:{message}"):
        read_tolerances(path)


@pytest.mark.parametrize("way", WAYS)
def test_defaults_give_the_same_run_however_they_are_saved(tmp_path, monkeypatch, way):
    monkeypatch.chdir(tmp_path)
    write_suite(tmp_path / "ma série")
    Path("tvcheck.toml").write_bytes(
        WAYS[way]('suite = "ma série"\n\tbackend = "cpu"\nop = "ad"\n')
    )
    assert 'ma série: unknown operator "ad"' in tvcheck().stdout


def test_a_path_that_the_locale_cannot_spell_is_named(tmp_path):
    write_suite(tmp_path / "vectors", [ADD])
    (tmp_path / "tvcheck.toml").write_text('backend = "cpu"\njson = "résumé.json"')
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "tvcheck"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | plain, capture_output=True)
    assert (done.returncode, b"use a UTF-8 locale" in done.stderr) == (2, True)


def test_paths_may_have_spaces_and_accents(path):
    path.write_text(DOUBLING)
    suite = build(path.parent / "ma série", path, "--tier=smoke").folder
    backend = backend_file(path.parent, "def run(node, inputs): return inputs[0] + inputs[1]")
    result, report = reported(path.parent, suite, "--backend", backend, "--mode=plain")
    assert (result.exit_code, report["summary"]["pass"]) == (0, 2)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("float32", "FP32 f32 Float32 float"),
        ("bfloat16", "BF16 bf16"),
        ("float8_e4m3", "FP8E4M3 f8E4M3FN float8_e4m3fn"),
        ("int8", "INT8 i8"),
        ("bool", "BOOLEAN i1"),
    ],
)
def test_a_type_has_the_names_that_tosa_mlir_and_numpy_give_it(name, words):
    assert {element_type(word).name for word in words.split()} == {name}


# Each of {0} is a place where a type is named, and {1} one where TOSA has an enum for it.
TYPED = {
    "operator": """\
        extends: add
        types: {{T: [int32, {0}], profile: PRO-FP}}
        cases:
          - {{T: {0}, shape1: [2], shape2: [2]}}
        data:
          - equal: {{when: T == {0}, input1: 1}}
          - among: {{when: "T in [{0}, int8]", input1: bits({0})}}
          - never: {{when: T != {0}, input1: 3}}
        """,
    "accumulator": """\
        extends: avg_pool2d
        types: {{T: {0}, acc_type: {1}, profile: PRO-FP}}
        cases: {{acc_type: {1}, kernel: [1, 1]}}
        """,
    "graph": """\
        graph: kept
        types: {{T: int32}}
        inputs: {{a: "{0}[1]"}}
        steps:
          - variable(name='v', var_shape=[1], type={1}, initial_value=[0])
          - b = abs(a) -> {0}[1]
        outputs: b
        """,
}


@pytest.mark.parametrize("kind", TYPED)
def test_a_spec_may_spell_a_type_in_any_way_in_any_place(tmp_path, kind):
    def built(*names):
        spec = write_spec(tmp_path, TYPED[kind].format(*names))
        return build(tmp_path / "-".join(names), spec, "--tier=smoke")

    usual = built("float32", "FP32")
    assert built("FP32", "float32").parts == built("f32", "f32").parts == usual.parts
    if kind == "operator":
        names = {data.name for data in cases_of(usual)[0].data}
        assert names & {"equal", "among", "never"} == {"equal", "among"}


def test_a_variable_may_take_both_words_and_numbers(tmp_path):
    text = DOUBLING.replace("[2, 3]", "[2]\n  K: [AUTO, 1]") + "attrs: K\nrules: {known: K != 1}"
    result = tvgen("list", write_spec(tmp_path, text))
    assert (result.exit_code, 'breaks the rule "known"' in result.stderr) == (2, True)


def test_one_size_stands_for_a_shape_of_one(tmp_path):
    suites = [
        build(tmp_path / shape, write_spec(tmp_path, f"extends: abs\ncases: {{shape: {shape}}}"))
        for shape in ("5", "[5]")
    ]
    assert suites[0].parts == suites[1].parts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cases: {kernel: 3}", '2:17: this does not fit "kernel" (a list of 2 is needed)'),
        ("cases: {pad: [0, 0, 0, 0.5]}", "0.5 is no whole number"),
        ("cases: {IH: [1]}", "(1,) is no whole number"),
        ("window: {stride: [1, SAME]}", "2:18: 'SAME' is no whole number"),
        ("vary: {C: [tails, [1]]}", "(1,) is no whole number"),
        ("outputs:\ninplace: input", "there is no output"),
    ],
)
def test_a_value_of_the_wrong_kind_is_named(tmp_path, text, message):
    result = tvgen("lint", write_spec(tmp_path, f"extends: max_pool2d\n{text}"), "--tier=smoke")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("way", WAYS)
def test_a_spec_gives_the_same_suite_to_the_byte_however_it_is_saved(tmp_path, path, way):
    path.write_bytes(WAYS[way](DOUBLING))
    saved = files_of(build(tmp_path / "saved", path, "--tier=smoke").folder)
    path.write_text(DOUBLING)
    assert saved == files_of(build(tmp_path / "clean", path, "--tier=smoke").folder)
