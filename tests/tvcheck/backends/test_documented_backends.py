import re
from pathlib import Path

from checking import backend_file, reported
from tiny_suites import write_suite
from tvcheck.compare.tolerances import read_tolerances

DOCS = Path(__file__).parents[3] / "docs"


def examples(page, language):
    return "\n".join(re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


def test_the_manuals_backends_pass_on_add(tmp_path):
    suite = write_suite(tmp_path / "suite")
    for name, passes in (("run", 4 * 2), ("Mine", 4 * 7 + 1)):
        backend = backend_file(tmp_path, examples("backends.md", "python"), name)
        result, report = reported(tmp_path, suite, "--backend", backend, "--op", "add")
        assert (result.exit_code, report["summary"]["pass"]) == (0, passes)


def test_the_manuals_stated_difference_covers_every_failure_of_fmax(tmp_path, smoke):
    backend = backend_file(tmp_path, examples("backends.md", "python"), "Lenient")
    result, report = reported(tmp_path, smoke.folder, "--backend", backend, "--op", "maximum")
    assert result.exit_code == 0
    assert report["differences"][0]["results"] == report["summary"]["fail"] > 0


def test_the_manuals_tolerances_are_read(tmp_path):
    (tmp_path / "own.yaml").write_text(examples("checking.md", "yaml"))
    assert read_tolerances(tmp_path / "own.yaml").find("conv2d", "float16").amount == 0.01


def test_the_readmes_kernel_fails_just_where_a_row_has_a_tail(tmp_path, smoke):
    backend = backend_file(tmp_path, examples("../README.md", "python"), "rms_norm")
    _, report = reported(tmp_path, smoke.folder, "--backend", backend, "--op", "rms_norm")
    judged = [each for each in report["results"] if each["status"] != "unsupported"]
    has_tail = {
        (int(re.search(r"\bC=(\d+)", each["id"])[1]) % 4 > 0, each["status"]) for each in judged
    }
    assert (True, "fail") in has_tail and (False, "fail") not in has_tail


def test_the_manuals_faulty_opencl_kernel_fails(tmp_path, smoke):
    backend = backend_file(tmp_path, examples("opencl.md", "python"), "Faulty")
    words = "--backend", backend, "-k", "matmul/int8/", "--mode", "plain"
    result, report = reported(tmp_path, smoke.folder, *words)
    assert result.exit_code == 1 and report["summary"]["fail"] > report["summary"]["crash"] == 0
