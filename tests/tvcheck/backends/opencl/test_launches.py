"""Recipes with several launches, scratch buffers, ggml's arguments and stated differences."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from checking import check, tvcheck
from recipe_folders import kernels, write_kernels
from tiny_suites import ADD, ADD_FLOAT, ADD_ROW, operand, write_suite
from tvcheck.backends.opencl.user_kernels.backend import Kernels
from tvcheck.backends.opencl.user_kernels.recipes import read_recipes
from tvcheck.backends.opencl.user_kernels.usage import RecipeUsage
from tvcheck.backends.usage import unused_kernels
from tvcheck.harness.calls import Call
from tvcore import Node
from tvcore.errors import UserError
from tvcore.model.case import DataSet
from tvcore.model.expected import Expected
from tvcore.suite.reader import Suite

SOURCE = """\
kernel void copy(global const int *from, global int *to, int first, int end)
{
    for (int i = first; i < end; i++) to[i] = from[i];
}
kernel void add(global const int *a, global const int *b, global const int *more, global int *c)
{
    int i = get_global_id(0);
    c[i] = a[i] + b[i] + (more ? more[0] : 0);
}
#define AT(name) *(global int *)(name + name##_at + x * name##0 + y * name##1 + z * name##2)
#define TENSOR(name) global char *name, ulong name##_at, ulong name##0, ulong name##1, ulong name##2
kernel void ggml(TENSOR(a), TENSOR(b), TENSOR(c))
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    AT(c) = AT(a) + AT(b);
}
kernel void finite(global const float *a, global const float *b, global float *c, float error)
{
    int i = get_global_id(0);
    c[i] = isfinite(a[i]) ? a[i] + b[i] + error : 0;
}
"""
STAGED = """
    op: add
    types: int32
    let: {n: output.size}
    scratch:
      staged: <staged>
      more: <more>
    launches:
      - {entry: copy, args: [input1, staged, <range>], global: <work>, local: 1}
      - entry: add
        args: staged, input2, <third>, output
        global: n
        local: 1
"""
RIGHT = {"staged": "int[n]", "more": "input1.type[1] = 0", "range": "0, n", "work": 1}
RIGHT |= {"third": "null"}


@pytest.fixture
def staged(tmp_path):
    return lambda **changes: kernels(tmp_path / "k", SOURCE, STAGED, **RIGHT | changes)


@pytest.mark.parametrize("third", ["null", "more"])
def test_launches_pass_data_through_scratch(staged, third):
    backend = staged(third=third)
    assert {check(backend, ADD, mode).status for mode in ("plain", "repeat")} == {"pass"}


@pytest.mark.parametrize(
    ("changes", "symptom", "words"),
    [
        ({"range": "0, n + 2"}, "overrun", "8 past the end of the scratch buffer staged, by copy"),
        ({"range": "-1, n"}, "overrun", "up to 4 before the scratch buffer staged, by copy"),
        ({"range": "0, n - 1"}, "values", "1 of 6 elements"),
        ({"third": "more", "more": "int[1]"}, "values", "6 of 6 elements"),
    ],
    ids=["overrun", "underrun", "read before it is written", "taken to be zero"],
)
def test_scratch_has_guards_and_poison(staged, changes, symptom, words):
    outcome = check(staged(**changes), ADD)
    assert outcome.symptoms == (symptom,) and words in outcome.message


def test_a_guard_that_is_copied_between_scratch_buffers_shows(tmp_path):
    recipe = STAGED.replace("[input1, staged,", "[more, staged,")
    backend = kernels(tmp_path, SOURCE, recipe, **RIGHT | {"more": "int[n]", "range": "0, n + 1"})
    assert "past the end of the scratch buffer staged" in check(backend, ADD).message


def test_a_launch_that_never_has_work_fails_the_run(tmp_path):
    suite = Suite.open(write_suite(tmp_path / "suite", [ADD, ADD_ROW]))

    def said(work):
        folder = write_kernels(tmp_path / "k", SOURCE, STAGED, **RIGHT | {"work": work})
        return unused_kernels(list(map(RecipeUsage, read_recipes(folder))), suite)

    assert said("n % 3") == []
    assert "copy + add never launches copy" in said("n % 2")[0]


def test_a_reproducer_carries_and_replays_a_recipe_with_two_sources(tmp_path):
    recipe = STAGED.replace("{entry: copy,", "{entry: copy, source: lib/k.cl, defines: {N: n},")
    folder = write_kernels(tmp_path / "k", SOURCE, recipe, **RIGHT | {"range": "0, n + 1"})
    (folder / "lib").mkdir()
    (folder / "lib/k.cl").write_text('#include "copy.h"\n')
    (folder / "lib/copy.h").write_text(SOURCE[: SOURCE.index("kernel void add")])
    suite = write_suite(tmp_path / "suite", [ADD])
    result = tvcheck(suite, "--kernels", folder, "--mode=plain", "--repro", tmp_path / "bugs")
    (bug,) = (tmp_path / "bugs").iterdir()
    carried = {path.name: path.read_text() for path in (bug / "backend").iterdir()}
    assert result.exit_code == 1 and "did NOT fail" not in (bug / "README.txt").read_text()
    assert carried.keys() == {"k.yaml", "k.cl", "other-k.cl", "copy.h", "options.txt"}
    assert carried["options.txt"] == "# copy\n-DN=6\n# add\n"
    (folder / "k.yaml").write_text(carried["k.yaml"].replace("n + 1", "n"))
    assert subprocess.run([sys.executable, bug / "repro.py"], capture_output=True).returncode == 0


def test_byte_strides_of_a_padded_shape_are_spread_over_parameters(tmp_path):
    recipe = """
        entry: ggml
        op: add
        types: int32
        let:
          a, b, c: "[with_rank(each, 3) for each in inputs + outputs]"
        args: a.base, a.byte_offset, *a.byte_strides[::-1],
          b.base, b.byte_offset, *b.byte_strides[::-1],
          c.base, c.offset * c.itemsize, *[4 * step for step in c.strides[::-1]]
        global: c.shape[::-1]
        local: 1, 1, 1
        modes: strided, views, inplace
    """
    backend = kernels(tmp_path, SOURCE, recipe.rstrip(" "))
    for mode in ("plain", "strided", "views", "inplace"):
        assert [check(backend, case, mode).status for case in (ADD, ADD_ROW)] == ["pass"] * 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"staged": "n * 4"}, "5:11: expected a type and a shape"),
        ({"staged": "itn[n]"}, '5:11: unknown type "itn"; did you mean "int"'),
        ({"staged": "int[n / 2]"}, r"5:14: .*\[3.0\] is no shape"),
        ({"staged": "int[n][0]"}, "5:14: .*as one list"),
        ({"staged": "int[1 << 40]"}, "2 GiB is the limit"),
        ({"staged": "uchar[n] = 256"}, "256 does not fit uint8"),
        ({"staged": "int[n]\n  output: int[n]"}, '6:3: for add, "output" is taken'),
        ({"staged": "int[n]\n  n: int[1]"}, '6:3: "n" already means something'),
        ({"third": "0"}, "10:27: .*more is a pointer.*give null"),
        ({"third": "*[null, null]"}, "10:5: add takes 4 arguments .* lists 5"),
        ({"third": "*n"}, "6 is no list"),
        ({"range": "0, null"}, "null does not fit int end"),
        ({"work": "1, when: n > 1"}, 'unknown key "when"'),
        ({"more": "int[1]\nlocal: 1"}, '7:1: each launch has its own "local"'),
        ({"more": "int[1]\nlayouts: {ouput: A B -> B A}"}, '7:18: .*unknown operand "ouput"'),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_mistake_is_named_at_its_place(staged, changes, message):
    with pytest.raises(UserError, match=message) as raised:
        Call(ADD.subject).invoke(staged(**changes).prepare(ADD.subject))
    assert re.search(r"k\.yaml:\d+:\d+: ", str(raised.value))


DIFFERENT = """
    entry: finite
    op: add
    types: float32
    args: input1, input2, output, <error>
    global: output.size
    local: 1
    let: {odd: isnan(input1.data) | isinf(input1.data)}
    differences:
      - reason: zero for what is not finite
        source: k.cl
        <limits>
"""


@pytest.mark.parametrize(
    ("error", "limits", "is_excused"),
    [
        (0, "where: odd\n    values: 0, 1", True),
        (0, "where: any(odd, -1)\n    between: [-1, 0]\n    output: output", True),
        (0, "where: isnan(input1.data)", False),
        (0, "where: odd\n    values: 1", False),
        (0, "when: output.rank == 2", False),
        (1, "where: odd", False),
        (1, "where: odd\n  - {reason: a, source: b, within: abs(input2.data) * 4}", True),
        (1, "where: odd\n  - {reason: a, source: b, within: abs(input2.data) * 2}", False),
    ],
)
def test_a_stated_difference_excuses_only_what_it_covers(tmp_path, error, limits, is_excused):
    outcome = check(kernels(tmp_path, SOURCE, DIFFERENT, error=error, limits=limits), ADD_FLOAT)
    assert outcome.status == "fail"
    assert all(failure.claim for failure in outcome.failures) == is_excused


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ("output: output", "9:5: this would excuse every wrong value"),
        ("wher: odd", 'unknown key "wher"'),
        ("when: []", "this has no value"),
        ("between: 1", '"between" takes two'),
        ("where: input1.data", "give a condition"),
        ("within: odd", "give a number"),
        ("when: odd", "the array .* is not true or false; .* use any"),
        ("where: odd[:2]", r"\[2\] does not broadcast to \[3\]"),
        ("where: output.data > 0", "output is an output, so it has no data"),
        ("where: odd\n    output: ouput", 'unknown output "ouput"'),
    ],
)
def test_a_mistake_in_a_difference_is_named(tmp_path, limits, message):
    with pytest.raises(UserError, match=message):
        (recipe,) = read_recipes(write_kernels(tmp_path, "", DIFFERENT, error=0, limits=limits))
        list(recipe.differences[0].claims(ADD_FLOAT.subject, ADD_FLOAT.data[1].inputs))


def test_the_manuals_recipe_of_two_launches_is_right(tmp_path):
    manual = (Path(__file__).parents[4] / "docs" / "own-kernels.md").read_text()
    source, recipe = (re.findall(f"```{k}\n(.*?)```", manual, re.DOTALL)[1] for k in ("c", "yaml"))
    (tmp_path / "norm.cl").write_text(source)
    (tmp_path / "norm.yaml").write_text(recipe)
    x, y = operand("input", [2, 2], "float32"), operand("output", [2, 2], "float32")
    node = Node("rms_norm", {"epsilon": 0.0}, (x, operand("scale", [2], "float32")), (y,))
    # The roots of the mean squares are 2 and 4.
    inputs = np.float32([[2, -2], [4, 4]]), np.float32([3, 5])
    right = Expected("output", "float32", np.float64([[3, -5], [3, 5]]), "ulp")
    case = replace(ADD_FLOAT, subject=node, data=(DataSet("only", inputs, (right,)),), inplace=())
    assert {check(Kernels(tmp_path), case, mode).status for mode in ("plain", "strided")} == {
        "pass"
    }
