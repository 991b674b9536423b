import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from building import build
from c_programs import PROBE, STRICT, compiled, run
from exports import cases, export, exported
from tiny_suites import ADD, ADD_FLOAT, ADD_SCALAR, NODES, write_suite
from tvcheck.cli import starters
from tvcore.model.types import TYPES
from tvgen.export.accepted import accepted

pytestmark = pytest.mark.tools

GUIDE = Path(__file__).parents[3] / "docs" / "offline.md"

MAIN = "int main(void) { tv_backend backend = {.run = run}; return tv_serve(&backend); }\n"
ADDER = f"""
#include "tvrunner.h"
static tv_status run(const tv_node *node, const tv_tensor *inputs, const tv_tensor *output) {{
  if (!tv_is(node, "add") || output->type != TV_INT32) return tv_unsupported("only add");
  int32_t *a = inputs[0].data, *b = inputs[1].data, *out = output->data;
  int64_t n = tv_count(output);
  for (int64_t i = 0; i < n; i++) out[i] = a[i] + b[i];
  return tv_ok();
}}
{MAIN}"""
ADDS = (
    "PASS: 3 pass, 0 fail, 5 unsupported; covers 1 of 4 operators (add); "
    "not checked: add on float32, which the backend declined\n"
)


def tiny(tmp_path, chosen=NODES):
    exported(write_suite(tmp_path / "suite", chosen), "c", tmp_path / "out")
    return tmp_path / "out"


def test_a_right_kernel_passes_under_the_sanitizers(tmp_path):
    flags = "-O2", "-fsanitize=address,undefined", "-fno-sanitize-recover"
    done = run(compiled(tiny(tmp_path), ADDER, *STRICT, *flags))
    assert (done.returncode, done.stdout) == (0, ADDS)


@pytest.mark.parametrize(
    ("right", "wrong", "report"),
    [
        ("+ b[i]", "- b[i]", "6 of 6 wrong; element 0 is 0xfffffff7, expected 0x0000000b"),
        ("i < n", "i < n - 1", "element 5 is 0xa5a5a5a5 (poison)"),
        ("out[i] =", "out[i] +=", "6 of 6 wrong"),
        ("i < n", "i <= n", "wrote outside output"),
        ("return tv_ok()", "out[-1] = 0; return tv_ok()", "wrote outside output"),
        ("return tv_ok()", "b[n] = 0; return tv_ok()", "wrote outside input2"),
        ("return tv_ok()", "a[0]++; return tv_ok()", "changed input1"),
        ("return tv_ok()", 'return tv_error("code %d", 7)', "returned an error: code 7"),
        ("tv_ok()", 'a[0] < 0 ? tv_unsupported("no") : tv_ok()', "declined a node that it had"),
        ("return tv_ok()", 'tv_int(node, "axsi", 0); return tv_ok()', "no such attribute: axsi"),
        ('"add"', '"none"', "FAIL: 0 pass, 0 fail, 1 unsupported"),
    ],
)
def test_a_planted_fault_fails(tmp_path, right, wrong, report):
    done = run(compiled(tiny(tmp_path, [ADD]), ADDER.replace(right, wrong)))
    assert done.returncode == 1
    assert report in done.stdout


@pytest.mark.parametrize(("sign", "status"), [("+", 0), ("-", 1)])
def test_a_main_that_drops_the_verdict_still_exits_with_it(tmp_path, sign, status):
    source = ADDER.replace("return tv_serve", "tv_serve").replace("+ b[i]", f"{sign} b[i]")
    assert run(compiled(tiny(tmp_path, [ADD]), source, *STRICT)).returncode == status


def test_an_operator_that_was_named_must_run(tmp_path):
    exported(write_suite(tmp_path / "suite", NODES), "c", tmp_path / "out", "--op=add,clamp")
    done = run(compiled(tmp_path / "out", ADDER, *STRICT))
    assert done.returncode == 1 and done.stdout.startswith("FAIL --op clamp: the backend takes no")


def test_the_last_line_names_the_selection(tmp_path):
    exported(write_suite(tmp_path / "suite", NODES), "c", tmp_path / "out", "-k", "add/int32")
    done = run(compiled(tmp_path / "out", ADDER, *STRICT))
    assert done.stdout.endswith("covers 1 of 1 operators (add); only -k add/int32\n")


def test_the_export_of_an_outdated_suite_says_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build(Path("vectors"), "--op=add", "--tier=smoke")
    Path("specs").mkdir()
    Path("specs/add.yaml").write_text("extends: add\ncases: [{T: int32}]")
    words = "outdated suite, without the changes to specs/add.yaml"
    assert words in export("vectors", "c", "out").output
    declines = ADDER.replace('!tv_is(node, "add")', "1")
    assert run(compiled(tmp_path / "out", declines)).stdout.endswith(f"; {words}\n")


def test_a_kernel_with_layouts_is_not_run_on_logical_tensors(tmp_path):
    layouts = 'static const char *layouts(const tv_node *n) { return "output: A B -> B A"; }'
    main = MAIN.replace(".run = run", ".run = run, .layouts = layouts")
    done = run(compiled(tiny(tmp_path, [ADD]), ADDER.replace(MAIN, layouts + main)))
    assert "cannot lay tensors out" in done.stdout
    assert done.stdout.endswith("FAIL: 0 pass, 0 fail, 1 unsupported; covers 0 of 1 operators\n")


def test_the_guides_kernel_passes_real_cases(sample, tmp_path):
    exported(sample, "c", tmp_path / "out", "--op", "clamp")
    kernel = re.search(r"```c\n(.*?)```", GUIDE.read_text(), re.S)[1]
    done = run(compiled(tmp_path / "out", kernel, *STRICT))
    assert done.returncode == 0, done.stdout


def test_the_runners_starter_serves_an_export_unchanged(tmp_path):
    backend = Path(starters.__file__).with_name("c") / "backend.c"
    done = run(compiled(tiny(tmp_path), backend.read_text(), *STRICT))
    assert (done.returncode, done.stdout) == (0, ADDS)


def test_a_node_is_prepared_with_its_constants_and_released(tmp_path):
    probe = r"""
    #include <stdio.h>
    #include "tvrunner.h"
    static tv_status prepare(tv_node *node) {
      printf("prepare %d %d\n", !node->inputs[0].data, (int)tv_int_at(&node->inputs[1], 5));
      node->state = "mine";
      return tv_ok();
    }
    static tv_status run(const tv_node *node, const tv_tensor *in, const tv_tensor *out) {
      printf("run %s %d\n", (char *)node->state, (int)out->strides[0]);
      return tv_unsupported("no");
    }
    static void release(tv_node *node) { puts("release"); }
    int main(void) {
      tv_backend backend = {.run = run, .prepare = prepare, .release = release};
      return tv_serve(&backend);
    }"""
    (first, second), data = ADD.subject.inputs, ADD.data[0]
    node = replace(ADD.subject, inputs=(first, replace(second, value=data.inputs[1])))
    done = run(compiled(tiny(tmp_path, [replace(ADD, subject=node, data=(data,))]), probe))
    assert done.stdout.startswith("prepare 1 60\nrun mine 3\nrelease\n")


def test_attributes_keep_their_values(tmp_path):
    attrs = {"mode": "UP", "pad": [-3, 4], "on": True, "top": float("inf"), "step": 0.1, "none": []}
    probe = r"""
    #include <stdio.h>
    #include "tvrunner.h"
    static tv_status run(const tv_node *node, const tv_tensor *in, const tv_tensor *out) {
      printf("%s %d %g %d %g %.17g %zu %d\n", tv_text(node, "mode"), (int)tv_int(node, "pad", 0),
             tv_float(node, "pad", 1), (int)tv_int(node, "on", 0), tv_float(node, "top", 0),
             tv_float(node, "step", 0), tv_find(node, "none")->length, !tv_find(node, "other"));
      return tv_unsupported("no");
    }"""
    out = tiny(tmp_path, [replace(ADD, subject=replace(ADD.subject, attrs=attrs))])
    printed = run(compiled(out, probe + MAIN)).stdout
    assert printed.startswith("UP -3 4 1 inf 0.10000000000000001 0 1\n")


def test_a_freestanding_build_needs_only_the_print_hook(tmp_path):
    main, built = tiny(tmp_path, [ADD_FLOAT, ADD_SCALAR]) / "tvtests.c", tmp_path / "main.o"
    flags = ["-O2", "-ffreestanding", "-fno-stack-protector", "-fno-pic", "-DTV_PRINT=uart"]
    subprocess.run(["gcc", *STRICT, *flags, "-c", main, "-o", built], check=True)
    needed = subprocess.run(["nm", "-u", built], capture_output=True, text=True, check=True).stdout
    assert needed.split()[1::2] == ["uart"]


def test_a_users_text_stays_text(tmp_path):
    id = 'a"); */ ??/ \\ %s\n#error \x1b[2Jé1'
    out = tiny(tmp_path, [replace(ADD, id=id)])
    done = run(compiled(out, ADDER.replace("return tv_ok()", 'return tv_error("no")'), *STRICT))
    assert done.stdout.startswith('FAIL a"); */ ??/ \\ %s?#error ?[2J??1, data set small')


def edges(expected):
    """Tensors at and beside the ends of each range, and of each special value."""
    kind, (low, high, _) = TYPES[expected.type], accepted(expected)
    bits = f"u{kind.dtype.itemsize}"
    for end in (*low[:, None], *high[:, None]):
        for step in (-1, 0, 1):
            yield (end.view(bits).astype(np.int64) + step).astype(bits).view(kind.dtype)
    for value in (0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf) if kind.is_float else ():
        yield np.full(low[:1].shape, value).astype(kind.dtype)


def test_verdicts_equal_the_judges_at_the_edge_of_every_range(sample, tmp_path):
    ops = "cast", "exp", "argmax", "matmul"
    exported(sample, "c", tmp_path / "out", "--op", ",".join(ops))
    lines, verdicts = [], []
    for number, case in enumerate(each for each in cases(sample, *ops) if not each.rule):
        for place, data in enumerate(case.data):
            (expected,) = data.outputs
            for tensor in edges(expected):
                bits = tensor.view(f"u{tensor.itemsize}").ravel().tolist()
                lines.append(f"{number} {place} 0 {' '.join(map(str, bits))}\n")
                right = expected.accepts(tensor.reshape(expected.value.shape)).ravel()
                verdicts.append((right.view(np.uint8) + ord("0")).tobytes().decode())
    found = run(compiled(tmp_path / "out", PROBE, main=False), "".join(lines)).stdout.split()
    assert len(found) == len(verdicts) > 1000
    assert [line for line, a, b in zip(lines, found, verdicts, strict=True) if a != b][:1] == []
