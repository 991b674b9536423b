import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "benchmarks"))

from mutants.ledger import SURVIVED, Ledger, Result  # noqa: E402
from mutants.mutator import Kernel, mutants, sample  # noqa: E402
from mutants.report import Score  # noqa: E402

pytestmark = pytest.mark.tools

SOURCE = """
static int cell(int row, int column)
{
    return row * 8 + column;
}

static int unused(int never)
{
    return never + 1;
}

kernel void total_kernel(global int *output, int H, int W)
{
    long sum = 0;
    for (int k = 0; k < W; k++)
        sum += cell(H, k);
    barrier(CLK_LOCAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE);
    output[0] = sum;
}
"""
KERNEL = Kernel("sums", "int32", "total_kernel", SOURCE)
SUITE = SimpleNamespace(tier="standard", seed=0, digest="first")


def sources(kernel):
    return {each.id: each.source for each in mutants(kernel)}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("k < W", "k <= W"),
        ("k < W", "k < W - 1"),
        ("k < W", "k < H"),
        ("k = 0", "k = 1"),
        ("long sum", "int sum"),
        ("sum +=", "sum ="),
        ("cell(H, k)", "cell(k, H)"),
        ("8 + column", "8 - column"),
        ("8 + column", "8"),
        ("output[0] = sum;", ";"),
    ],
)
def test_each_kind_of_change_is_made(old, new):
    assert SOURCE.replace(old, new) in sources(KERNEL).values()


def test_mutants_differ_from_the_kernel_and_from_each_other():
    found = list(mutants(KERNEL))
    assert len({each.id for each in found}) == len(found)
    assert len({each.source for each in found} - {SOURCE}) == len(found)


def test_unreached_code_and_the_kernels_signature_are_left_alone():
    for source in sources(KERNEL).values():
        assert "static int unused(int never)\n{\n    return never + 1;" in source
        assert "(global int *output, int H, int W)" in source


def test_ids_outlast_an_edit_to_another_line():
    edited = KERNEL._replace(source="// A comment.\n" + SOURCE.replace("= 0;\n", "= 0;\n H++;\n"))
    assert "sums/int32/total/cell: return row {{* => +}} 8 + column;" in sources(KERNEL)
    assert sources(KERNEL).keys() < sources(edited).keys()


def test_each_template_has_its_quota_and_shared_helpers_have_their_own():
    kernels = [KERNEL, KERNEL._replace(types="int8"), KERNEL._replace(template="other")]
    drawn = sample(kernels, 5, seed=0)
    assert {name: len(each) for name, each in drawn.items()} == {"other": 5, "shared": 5, "sums": 5}
    assert {each.change.function.name for each in drawn["shared"]} == {"cell"}
    assert {each.change.function.name for each in drawn["sums"]} == {"total_kernel"}
    assert drawn == sample(kernels[::-1], 5, seed=0) != sample(kernels, 5, seed=1)


def score(*verdicts):
    pairs = list(zip(mutants(KERNEL), verdicts, strict=False))
    results = {each: Result(each.id, "", "", "first", status) for each, (status, _) in pairs}
    return Score(SUITE, results, {each.id: label for each, (_, label) in pairs if label})


def test_only_equivalents_and_mutants_that_do_not_compile_are_set_aside():
    caught = ("fail", None), ("crash", None), ("sanitized", "unseen")
    missed = (SURVIVED, None), (SURVIVED, "unseen")
    found = score(*caught, *missed, (SURVIVED, "equivalent"), ("not compiled", None))
    assert found.percentage(SURVIVED) == 60
    assert list(found.complaints()) == ["standard/0 is below its target of 99%"]


def test_a_caught_equivalent_fails_the_run():
    (complaint,) = score(("fail", "equivalent")).complaints()
    assert complaint.startswith("listed as equivalent")


def test_a_rebuilt_suite_keeps_earlier_catches_only_on_request(tmp_path):
    path, (caught, missed, *_) = tmp_path / "results.jsonl", mutants(KERNEL)
    Ledger(path, keep_catches=False).add(caught, SUITE, "fail")
    Ledger(path, keep_catches=False).add(missed, SUITE, SURVIVED)
    rebuilt = SimpleNamespace(**vars(SUITE) | {"digest": "second"})
    assert Ledger(path, keep_catches=False).find(missed, SUITE).status == SURVIVED
    assert Ledger(path, keep_catches=False).find(caught, rebuilt) is None
    assert Ledger(path, keep_catches=True).find(caught, rebuilt).status == "fail"
    assert Ledger(path, keep_catches=True).find(missed, rebuilt) is None


def test_the_command_catches_a_wrong_kernel_and_reports_stale_labels(tmp_path):
    def run(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)

    suite, build = tmp_path / "suite", "from tvgen.cli import main; main()"
    run("-c", build, "build", "--op", "logical_and", "--tier", "smoke", "-o", suite, "-j", 1)
    ran = run("-m", "benchmarks.mutants", suite, "-o", tmp_path, "-k", "a {{&& => ||}} b")
    assert "smoke/0: catches 100.00% of 1," in ran.stdout, ran.stderr
    assert "FAIL stale" in ran.stdout
    assert ran.returncode == 1
