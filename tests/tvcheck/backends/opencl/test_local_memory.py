"""Local memory holds poison when a user's kernel starts."""

import re

import pytest

from checking import check
from recipe_folders import kernels
from tiny_suites import ADD_FLOAT
from tvcheck.backends.opencl.user_kernels.local_memory import with_prologue

# Each work group adds one element, and only the first `loading` groups load the whole tile.
SOURCE = """\
#define ARGS global const float *a, global const float *b, global float *c, int loading, float sign
#define BODY \\
    int i = get_group_id(0), lane = get_local_id(0); \\
    if (lane == 0 || i < loading) tile[lane] = lane ? 0 : a[i]; \\
    barrier(CLK_LOCAL_MEM_FENCE); \\
    if (lane == 0) c[i] = tile[0] + b[i] + (sign != 0 ? fmax(0, sign * tile[1]) : 0 * tile[1]);
kernel void passed(ARGS, local float *tile) { BODY }
kernel void declared(ARGS)
{
#ifdef NEVER
    local float other[8];
    if (loading) {
#else
    if (loading < 0) {
#endif
        return; // }
    }
    enum { LANES = 2 };
    float __local tile[LANES] __attribute__((aligned(8)));
    BODY
}
kernel void race(ARGS)
{
    local float early[2];
    int i = get_group_id(0), lane = get_local_id(0);
    early[lane] = a[i];
    local float late[2];
    late[lane] = early[1 - lane];
    barrier(CLK_LOCAL_MEM_FENCE);
    c[i] = late[0] + b[i];
}
#define KERNEL(name) kernel void name(ARGS)
KERNEL(hidden) { local float tile[2]; BODY }
"""
RECIPE = """
    entry: <entry>
    op: add
    types: float32
    args: input1, input2, output, <more>
    global: 2 * output.size
    local: 2
"""


@pytest.fixture
def statuses(tmp_path):
    def run(entry, more, times=1):
        backend = kernels(tmp_path, SOURCE, RECIPE, entry=entry, more=more)
        return {check(backend, ADD_FLOAT).status for _ in range(times)}

    return run


@pytest.mark.parametrize(("entry", "size"), [("declared", ""), ("passed", ", 8")])
def test_every_work_group_starts_with_each_kind_of_poison(statuses, entry, size):
    assert statuses(entry, f"3, 0{size}") == {"pass"}
    # The last group would find the zero that an earlier one has left. fmax passes over a NaN.
    for sign in (0, 1, -1):
        assert statuses(entry, f"2, {sign}{size}", times=3) == {"fail"}


def test_the_poison_brings_no_barrier_that_hides_a_race(statuses):
    assert statuses("race", "0, 0") == {"fail"}


def test_a_kernel_that_a_macro_defines_finds_poison_left_by_another_launch(statuses):
    assert statuses("hidden", "3, 0") == {"pass"}
    assert "fail" in statuses("hidden", "0, 0", times=20)


@pytest.mark.parametrize(
    ("body", "names", "is_complete"),
    [
        ("__local float4 k[N][D / 4], v[N * 2];", ["k", "v"], True),
        ("volatile local int count; local float *p = 0, *q; local float (*r)[4];", ["count"], True),
        ("local VECTOR(float, 4) a[b[0]] __attribute__((aligned(4 * 4)));", ["a"], True),
        ("/* local int a; */ char c = '}'; for (;;) { f(); } local int b;", ["b"], True),
        ("typedef local float *row; local int a; f((local int *)p);", ["a"], True),
        ("local int a; local struct { int b; } c;", ["a"], False),
    ],
)
def test_the_declarations_of_a_kernel_are_found(body, names, is_complete):
    text = f"kernel void k(int n);\nkernel void k(int n) {{ {body} }}\nvoid l() {{ local int z; }}"
    rewritten = with_prologue(text, "k", [])
    assert re.findall(r"FILL\(&(\w+)", rewritten.text) == names
    assert rewritten.is_complete == is_complete


def test_a_kernel_without_local_memory_is_built_as_it_is():
    assert (
        with_prologue("kernel void k(global int *a) { a[get_local_id(0)] = 0; }", "k", []) is None
    )
