import pytest

from sweeps import write_sweep
from tvcheck.config import RunConfig
from tvcheck.diagnosis.groups import diagnose
from tvcheck.reports.report import Report
from tvcheck.reports.terminal import summary
from tvcheck.results.outcome import Outcome, Result, Run
from tvcore.suite.reader import Suite
from tvcore.suite.selection import MODES, Filter, select


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    return Suite.open(write_sweep(folder, [f"op_{letter}" for letter in "abcdefghijklmn"]))


@pytest.mark.parametrize("log", ["", "a long line " * 50, "a long log\n" * 100])
def test_ten_thousand_failures_of_many_causes_fit_on_one_screen(log, suite):
    results = tuple(
        Result(entry, mode, Outcome("crash", f"{entry.op} broke {log}", data="rising", phase="run"))
        for entry in select(suite, Filter())
        for mode in MODES[:5]
    )
    run = Run("", MODES[:5], {}, results, 0, False, 1.0)
    text = summary(Report(RunConfig(suite, "mine.py:run"), run, diagnose(suite, results)))
    assert sum(len(line) // 101 + 1 for line in text.splitlines()) <= 40
    assert "--backend mine.py:run --mode plain -k op_a/int32/1x1,pad=0-0\n" in text
    assert "more causes" in text and "10,080 crash" in text


def test_a_long_log_keeps_the_compilers_first_error(suite):
    log = "build failed\n\nBuild on a device:\nerror: k.cl:3: no x\nerror: k.cl:9: no y\na\nb\nend"
    outcome = Outcome("crash", log, phase="prepare")
    results = (Result(select(suite, Filter())[0], "plain", outcome),)
    run = Run("", MODES[:1], {}, results, 0, False, 1.0)
    text = summary(Report(RunConfig(suite, "opencl"), run, diagnose(suite, results)))
    shown = ["prepare", "crash: build failed", "error: k.cl:3: no x", "...", "end"]
    assert "".join(f"{'':12}{line}\n" for line in shown) in text
