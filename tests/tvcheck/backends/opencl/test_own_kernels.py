"""A vendor's own OpenCL kernels, each described in YAML."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from checking import check, reported, tvcheck
from tiny_suites import (
    ADD,
    ADD_FLOAT,
    ADD_ROW,
    CLAMP_NARROW,
    CLAMP_WIDE,
    GREATER,
    array,
    exact,
    operand,
    write_suite,
)
from tvcheck.backends.opencl.user_kernels.backend import Kernels
from tvcheck.backends.opencl.user_kernels.recipes import read_recipes
from tvcheck.backends.opencl.user_kernels.sources import kernels_set_aside, kernels_without_recipe
from tvcheck.harness.calls import Call
from tvcore import Node, Operand
from tvcore.errors import UserError
from tvcore.model.case import DataSet

# One program holds them all, so that it is compiled once.
SOURCE = """\
#include "sum.h"
#define ARGS global const int *a, global const int *b, global int *c, index count
#define EACH for (int i = 0; i < count; i++)
typedef int index;
kernel void add(ARGS) { EACH c[i] = SUM(a[i], b[i]); }
kernel void overrun(ARGS) { EACH c[i] = a[i] + b[i]; c[count] = 0; }
kernel void underrun(ARGS) { EACH c[i] = a[i] + b[i]; c[-1] = 0; }
kernel void unwritten(ARGS) { EACH if (i) c[i] = a[i] + b[i]; }
kernel void twice(ARGS) { EACH { c[i] = a[i]; c[i] += b[i]; } }
kernel void overread(ARGS) { EACH c[i] = a[i] + b[i]; volatile int past = a[count]; }
kernel void rows(global int *a, global int *b, global int *c, int3 first, int3 pitch)
{
    int3 at = first + pitch * (int)get_global_id(0) + (int)get_global_id(1);
    c[at.z] = a[at.x] + b[at.y];
}
kernel void steps(global int *a, global int *b, global int *c, int2 sa, int2 sb, int2 sc)
{
    int i = get_global_id(0), j = get_global_id(1);
    c[i * sc.x + j * sc.y] = a[i * sa.x + j * sa.y] + b[i * sb.x + j * sb.y];
}
kernel void kinds(global float *out, local int *room, constant long *list, char small, float real)
{
    room[3] = small;
    out[0] = room[3], out[1] = list[1], out[2] = real;
}
"""
KEYS = {
    "entry": "add",
    "op": "add",
    "types": "int32",
    "args": "[input1, input2, output, int: output.size]",
    "global": "1",
    "local": "1",
}


@pytest.fixture
def describe(tmp_path):
    """Writes the folder, with some keys changed."""
    folder = tmp_path / "my kérnels"
    folder.mkdir()
    (folder / "sum.h").write_text("#define SUM(a, b) ((a) + (b))\n")

    def write(cl=SOURCE, **changes):
        (folder / "add.cl").write_text(cl)
        changes.setdefault("unchecked", "add.cl")
        lines = [f"{key}: {value}\n" for key, value in (KEYS | changes).items() if value]
        (folder / "add.yaml").write_text("".join(lines))
        return folder

    return write


def test_only_the_nodes_that_a_kernel_takes_are_run(describe):
    backend = Kernels(describe(when="output.rank == 2"))
    statuses = [check(backend, case).status for case in (ADD, ADD_ROW, ADD_FLOAT, GREATER)]
    assert statuses == ["pass", "unsupported", "unsupported", "unsupported"]


def test_a_reproducer_gets_the_kernels_source_and_options(describe):
    files = Kernels(describe(defines="{RANK: output.rank}")).attachments(ADD.subject)
    assert (files["add.cl"], files["options.txt"]) == (SOURCE.encode(), b"-DRANK=2\n")
    assert b"entry: add" in files["add.yaml"]


@pytest.mark.parametrize(
    ("files", "unchecked", "named"),
    [
        ({"fast.cl": "kernel void add(int n) {}"}, "", "fast.cl: no recipe calls add;"),
        ({"more/b.cl": "#define K(n) kernel void n() {}\nK(b)"}, "", "b.cl: no recipe calls b.cl"),
        ({"sum.h": "__kernel __attribute__((a(1))) void\nb() {}"}, "", "sum.h: no recipe calls b;"),
        ({"b.cl": "kernel void __attribute__((a(1))) b() {}"}, "", "no recipe calls b;"),
        ({"b.cl": "kernel void b_1() {} kernel void c() {}"}, "b_*", "no recipe calls c;"),
        ({"b.ocl": "kernel void b() {}"}, "", "b.ocl: no recipe calls b;"),
        ({"more/b.cl": "kernel void b() {}"}, "more/*", ""),
        ({"_later/b.cl": "kernel void b() {}"}, "", ""),
        ({"b.cl": "/* kernel void b() {} */ int helper() {} // For each kernel"}, "", ""),
        ({"sum.h": "#define NAME add\nkernel void NAME() {}"}, "", ""),
    ],
)
def test_a_kernel_needs_a_recipe_or_to_be_listed_as_unchecked(describe, files, unchecked, named):
    folder = describe('#include "sum.h"\nkernel void add() {}', unchecked=unchecked)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    said = "\n".join(kernels_without_recipe(folder, read_recipes(folder)))
    assert named in said if named else not said
    set_aside = list(kernels_set_aside(folder, read_recipes(folder)))
    assert set_aside == {"b_*": ["b_1 in b.cl"], "more/*": ["b in b.cl"]}.get(unchecked, [])


def test_a_kernel_beside_the_one_with_a_recipe_fails_the_run(describe, tmp_path):
    write_suite(tmp_path / "suite", [ADD])
    result = tvcheck(tmp_path / "suite", "--kernels", describe(unchecked=""), "--mode=plain")
    assert result.exit_code == 1 and "calls overrun and 7 more" in " ".join(result.stdout.split())


def test_a_macro_that_no_source_names_is_named_in_the_verdict(describe):
    source = "#ifdef FAST\n#endif\n" + SOURCE
    found = Kernels(describe(source, options="-DFAST -DFSAT")).unchecked_parts()
    assert [each for each in found if "-D" in each] == [
        "whatever -DFSAT was to turn on, since add.cl never names it"
    ]


def test_a_branch_that_no_recipe_compiles_is_named_in_the_verdict(describe):
    guard = "#ifndef GUARD\n#define GUARD\n#endif\n"
    branches = "#if defined(FAST) && TILE > 0x10\n#elif WIDE // or NARROW\n#endif\n"
    source = guard + branches + "#ifdef cl_khr_fp16\n#endif\n" + SOURCE
    found = Kernels(describe(source, options="-DTILE=4")).unchecked_parts()
    places = "#if defined(FAST) && TILE > 0x10 at add.cl:4, #elif WIDE at add.cl:5"
    assert f"the code under {places}, which no recipe compiles" in found


def test_a_macro_that_the_source_overrides_is_named_in_the_verdict(describe):
    source = "#define FAST 0\n#ifndef TILE\n#define TILE 4\n#endif\n" + SOURCE
    found = Kernels(describe(source, options="-DFAST=1 -DTILE=8")).unchecked_parts()
    words = "whatever -DFAST was to turn on, since add.cl defines it again"
    assert [each for each in found if "-D" in each] == [words]


def test_types_can_name_operands(describe):
    backend = Kernels(describe(types="{input2: [int32, float32], output: int32}"))
    assert [check(backend, case).status for case in (ADD, ADD_FLOAT)] == ["pass", "unsupported"]


@pytest.mark.parametrize(
    ("entry", "mode", "words"),
    [
        ("overrun", "plain", "overrun: 4 bytes"),
        ("underrun", "plain", "underrun: 4 bytes"),
        ("unwritten", "plain", "1 of 6 elements"),
        ("twice", "inplace", "wrong"),
        ("add", "strided", "padding overwritten"),
    ],
)
def test_guards_and_poison_reach_a_kernel_with_plain_pointers(describe, entry, mode, words):
    outcome = check(Kernels(describe(entry=entry, modes=mode)), ADD, mode)
    assert outcome.status == "fail" and words in outcome.message


def test_a_mode_that_a_kernel_does_not_promise_is_unsupported(describe):
    backend = Kernels(describe())
    assert backend.modes == {"plain", "repeat"}
    for mode in ("strided", "views", "inplace"):
        assert check(backend, ADD, mode).status == "unsupported"


@pytest.mark.parametrize(
    "pointers",
    [
        "input1, input2, output, '[0, 0, 0]'",
        "input1.base, input2.base, output.base, '[input1.offset, input2.offset, output.offset]'",
    ],
)
def test_a_kernel_that_takes_pitches_passes_with_padded_rows(describe, pointers):
    args = f"[{pointers}, '[input1.pitch, input2.strides[0], output.pitch]']"
    keys = {"global": "output.shape", "local": "[1, 1]", "modes": "strided, inplace"}
    backend = Kernels(describe(entry="rows", args=args, **keys))
    for mode in ("plain", "repeat", "concurrent", "strided", "inplace"):
        assert check(backend, ADD, mode).status == "pass"
    assert check(backend, ADD, "views").status == "unsupported"


def test_a_kernel_that_takes_every_stride_passes_on_views(describe):
    args = "[input1, input2, output, input1.strides, input2.strides, output.strides]"
    keys = {"global": "output.shape", "local": "[1, 1]", "modes": "views"}
    backend = Kernels(describe(entry="steps", args=args, **keys))
    assert {check(backend, ADD, mode).status for mode in ("plain", "views")} == {"pass"}


def test_each_kind_of_parameter_gets_its_value(describe):
    args = "[output, 16, pad, 'zp.value[0]', scale / 2]"
    backend = Kernels(describe(entry="kinds", types="{output: float32}", args=args))
    zp, output = Operand("zp", (1,), "int8", array([-7], "int8")), operand("output", [3], "float32")
    node = Node("add", {"pad": [1, 2**40], "scale": 0.75}, (zp,), (output,))
    data = DataSet("only", (zp.value,), (exact([-7, 2**40, 0.375], "float32"),))
    assert check(backend, replace(ADD, subject=node, data=(data,))).status == "pass"


def test_the_manuals_kernel_is_built_with_each_nodes_defines(tmp_path):
    manual = (Path(__file__).parents[4] / "docs" / "own-kernels.md").read_text()
    for language, name in (("c", "clamp.cl"), ("yaml", "clamp.yaml")):
        (tmp_path / name).write_text(re.search(f"```{language}\n(.*?)```", manual, re.DOTALL)[1])
    backend = Kernels(tmp_path)
    assert [check(backend, case).status for case in (CLAMP_NARROW, CLAMP_WIDE)] == ["pass"] * 2


def test_a_launch_that_the_driver_refuses_is_a_crash_with_its_sizes(describe):
    outcome = check(Kernels(describe(local="2", **{"global": "3"})), ADD)
    assert outcome.status == "crash" and "global [3] and local [2]" in outcome.message


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"entyr": "add"}, '7:1: unknown key "entyr"; did you mean "entry"?'),
        ({"types": ""}, '1:1: the key "types" is missing'),
        ({"types": "[]"}, "3:1: this names no type"),
        ({"types": "int23"}, '3:8: unknown type "int23"; did you mean'),
        ({"types": "{ouput: int32}"}, '3:9: for add, unknown operand "ouput"; did you mean'),
        ({"modes": "validate"}, '7:8: unknown mode "validate"'),
        ({"source": "gone.cl"}, "7:9: there is no file"),
        ({"entry": "ad"}, '1:8: in add.cl, unknown kernel "ad"; did you mean "add"'),
        ({"args": "[input1, output]"}, r"4:1: add takes 4 arguments \(a, b, c, count\)"),
        ({"args": "[input1, input2, output, output.size]"}, '4:32: .*as in "int: output.size"'),
        ({"args": "[input1, input2, output.size, output]"}, "4:24: .*c is a pointer"),
        ({"args": "[input1, input2, output, output]"}, "4:32: .*count is no pointer"),
        ({"args": "[input1, input2, output, char: 200]"}, "200 does not fit char count"),
        ({"args": "[input1, input2, output, word: 2]"}, "4:32: expected an expression"),
        ({"global": "output.size / 2"}, "5:9: .*divide with //"),
        ({"global": "[1, 1]"}, "6:1: local and global differ in length"),
        ({"global": "[round_up(3, 2)]"}, "5:10: .*put quotes round"),
        ({"global": "output.sise"}, 'unknown field "sise"; did you mean "size"'),
        ({"when": "output.shape[2] > 1"}, "7:7: .*out of range, for add of input1 int32"),
        ({"when": "input.rank == 1"}, 'unknown name "input"; choose from .*input1'),
        ({"when": "output.pitch == 3"}, 'unknown field "pitch"'),
        ({"when": "input1 == input2"}, "cannot be compared"),
        ({"when": "input1.value"}, "not a constant"),
        ({"when": "9 ** 9 ** 9"}, "a number of 1024 bits is the limit"),
        ({"when": "output.shape * 9999999999"}, "a list of 65536 values is the limit"),
        ({"when": "len([0 for x in [0] * 257])"}, "a loop may take 256 steps"),
        ({"when": "output.size @ 2"}, "7:7: .* is not part of the condition language"),
        ({"when": "output.__class__"}, "unknown field"),
        ({"when": "open('x')"}, 'unknown function "open"'),
        ({"when": "1 + " * 200 + "1"}, "at most 400 characters"),
        ({"defines": "{-DN: 1}"}, "leave out any -D"),
        ({"defines": "{N: output}"}, "is no macro's value"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_mistake_in_the_yaml_is_named_at_its_place(describe, changes, message):
    with pytest.raises(UserError, match=message) as raised:
        Call(ADD.subject).invoke(Kernels(describe(**changes)).prepare(ADD.subject))
    assert re.search(r"add\.yaml:\d+:\d+: ", str(raised.value))


@pytest.mark.parametrize(
    "condition",
    [
        "input1.shape == [*output.shape[:-1], output.shape[-1]]",
        "max([operand.rank for operand in inputs]) == output.rank",
        "output.size < 1 << 20",
        "op == 'add' or axis == 0",
        "+".join("1" * 150) + " == 150",
    ],
    ids=["spread", "loop", "shift", "another operator's name", "long sum"],
)
def test_a_condition_has_the_syntax_of_specs(describe, condition):
    assert check(Kernels(describe(when=f'"{condition}"')), ADD).status == "pass"


def test_a_folder_without_kernels_is_refused(tmp_path):
    for folder, words in ((tmp_path, "no YAML file"), (tmp_path / "gone", "no such folder")):
        with pytest.raises(UserError, match=words):
            Kernels(folder)


def test_a_build_error_shows_the_log_once_and_runs_nothing(describe, tmp_path):
    folder = describe(SOURCE.replace("SUM(a[i]", "SUM(missing[i]"))
    result = tvcheck(write_suite(tmp_path / "suite"), "--backend", f"kernels:{folder}")
    assert result.exit_code == 2 and result.output.count("undeclared identifier 'missing'") == 1
    assert f"{folder}/add.cl:5:" in result.output


def test_the_device_can_be_chosen(describe, monkeypatch):
    monkeypatch.setenv("TVCHECK_DEVICE", "no such name")
    with pytest.raises(UserError, match="no OpenCL device matches"):
        Kernels(describe())


@pytest.mark.tools
def test_the_sanitizer_sees_a_read_past_a_tensor(describe, tmp_path):
    folder = describe(entry="overread", modes="strided, inplace")
    right = (folder / "add.yaml").read_text().replace("overread", "add")
    (folder / "a.yml").write_text(
        f"{right}when: [output.rank == 1, output.type != FP16]\nsource: add.cl\n"
    )
    suite = write_suite(tmp_path / "suite", [ADD, ADD_ROW])
    _, report = reported(tmp_path, suite, "--backend", f"kernels:{folder}", "--sanitize")
    wrong, *_ = results = report["results"]
    assert [each["status"] for each in results] == ["fail"] * 4 + ["pass"] * 4
    assert "Invalid read of size 4" in wrong["message"] and "past = a[count]" in wrong["message"]


def test_a_recipe_declares_a_precision_for_its_own_operators(describe):
    kernels = Kernels(describe(op="[add, sub]", precision="[half, TF32]"))
    assert sorted(kernels.precision) == ["add=half", "add=tf32", "sub=half", "sub=tf32"]
    with pytest.raises(UserError, match=r'add.yaml:7:12: unknown precision "tf23"; did you mean'):
        Kernels(describe(precision="tf23"))


Q8_0 = """\
typedef struct { ushort scale; char codes[32]; } block_q8_0;
kernel void product(global const float *x, global const block_q8_0 *w, global float *y, int K)
{
    int m = get_global_id(0), n = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < K; k++) {
        global const block_q8_0 *block = w + (n * K + k) / 32;
        sum += x[m * K + k] * (vload_half(0, (global const half *)block) * block->codes[k % 32]);
    }
    y[m * get_global_size(1) + n] = sum;
}
"""


@pytest.mark.slow
def test_a_kernel_takes_gguf_blocks_as_structs(describe, smoke, tmp_path):
    keys = {"entry": "product", "op": "gguf_matmul", "types": "float32", "when": "format == Q8_0"}
    keys |= {"args": '[input, weight, output, "input.shape[1]"]', "global": "output.shape"}
    folder = describe(Q8_0, **keys, local="[1, 1]")
    options = "--kernels", folder, "--op=gguf_matmul", "--mode=plain"
    assert reported(tmp_path, smoke.folder, *options)[1]["verdict"]["word"] == "PASS"


def test_types_that_name_an_optional_operand_take_only_nodes_with_it(describe):
    (recipe,) = read_recipes(describe(op="block_matmul", types="{zero_points: uint4}"))
    inputs = operand("weight", [1, 1], "uint4"), operand("zero_points", [1, 1], "uint4")
    nodes = [Node("block_matmul", {}, inputs[:count], ()) for count in (1, 2)]
    assert list(map(recipe.takes.has_types, nodes)) == [False, True]
