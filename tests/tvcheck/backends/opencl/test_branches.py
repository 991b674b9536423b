"""The branches that no launch builds are those that a C preprocessor leaves out."""

import random
import re
import subprocess
from types import SimpleNamespace

import pytest

from tvcheck.backends.opencl.user_kernels.branches import unbuilt_branches


def unbuilt(folder, source, *options, defines=()):
    (file := folder / "a.cl").write_text(source)
    launches = [SimpleNamespace(source=file, options=[each], defines=defines) for each in options]
    return [branch.line for branch in unbuilt_branches(launches)]


def either(condition):
    return f"{condition}\nfirst\n#else\nsecond\n#endif\n"


@pytest.mark.parametrize(
    ("source", "options", "lines"),
    [
        (either("#ifdef FAST"), [""], [1]),
        (either("#ifdef FAST"), ["-DFAST=0"], [3]),
        (either("#ifdef FAST"), ["-DFAST", ""], []),
        (either("#if FAST"), ["-DFAST=ON"], [1]),
        (either("#if FAST == 2"), ["-D FAST"], [1]),
        ("#ifndef VEC\n#define VEC 1\n#endif\n" + either("#if VEC > 1"), [""], [4]),
        ("#ifndef VEC\n#define VEC 1\n#endif\n" + either("#if VEC > 1"), ["-DVEC=4"], [6]),
        ("/* two\nlines */\n" + either("#if defined(A) \\\n && B // or C"), ["-DB"], [3]),
        ("#if 0\nold\n#endif\n#if T != 4\n#error four\n#endif\n", ["-DT=4"], []),
        ("#ifdef A\n" + either("#ifdef B") + "#endif\n", [""], [1]),
    ],
)
def test_branches_by_hand(tmp_path, source, options, lines):
    assert unbuilt(tmp_path, source, *options) == lines


@pytest.mark.parametrize(
    "condition",
    [
        "#ifdef cl_khr_fp16",
        "#if N > 4",
        "#if N ? 1 : 0",
        "#if 1 % 0",
        "#define F(x) x\n#if F(1)",
        "#define A A\n#if A",
        "#ifdef __NV__\n#define WARP 32\n#endif\n#if WARP == 32",
    ],
)
def test_a_condition_that_cannot_be_told_may_go_either_way(tmp_path, condition):
    assert unbuilt(tmp_path, either(condition), "", defines=["N"]) == []


def test_a_header_defines_macros_for_the_source(tmp_path):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/a.h").write_text('#include "a.h"\n#define FAST 1\n')
    assert unbuilt(tmp_path, '#include "a.h" // fast\n' + either("#if FAST"), "-Iinc") == [4]


@pytest.mark.tools
def test_random_conditions_agree_with_gcc(tmp_path):
    draw = random.Random(0)

    def condition(depth):
        if not depth:
            return draw.choice(["A", "B", "C", "D", "defined(C)", "defined B", "0x2", "1u", "0"])
        left, right = condition(depth - 1), condition(draw.randrange(depth))
        sign = draw.choice(["&&", "||", "==", "!=", "<", ">=", "+", "*"])
        return f"{draw.choice(['', '!'])}({left} {sign} {right})"

    lines = ["#define D (A + 1)"]
    for _ in range(150):
        for word in (f"if {condition(2)}", f"elif {condition(1)}", "else"):
            lines += [f"#{word}", f"line{len(lines) + 1}"]
        lines.append("#endif")
    source, options = "\n".join(lines) + "\n", ["-DA=2", "-DB=0"]
    command = ["gcc", "-E", "-P", *options, "-"]
    built = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    every, kept = (set(map(int, re.findall(r"line(\d+)", text))) for text in (source, built))
    assert unbuilt(tmp_path, source, " ".join(options)) == sorted(every - kept)
