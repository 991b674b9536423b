"""One device for a whole run, and no blame for a broken process or a killed worker."""

from contextlib import closing
from pathlib import Path

import pytest

from checking import backend_file, reported, tvcheck
from planted import BACKEND, passes, plant, reasons, spot, verdict
from sweeps import write_sweep
from tiny_suites import ADD, ADD_ROW, ADD_SCALAR, NODES, binary, write_suite
from tvcheck.config import RunConfig
from tvcheck.workers import pool
from tvcore.suite.reader import Suite

ROWS = [binary("add", n, {"ones": ([1] * n, [1] * n, [2] * n)}) for n in range(1, 41)]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_suite(Path("vectors"), NODES)


def failed(report):
    return [each["id"] for each in report["results"] if each["status"] in ("fail", "crash")]


@pytest.mark.parametrize("case", [ADD, ADD_ROW], ids=["before any pass", "after a pass"])
def test_a_lost_context_costs_one_result(case):
    plant({spot(case, "signs"): "lose"})
    assert failed(verdict(*BACKEND)) == [case.id]


def test_a_context_that_is_lost_again_and_again_costs_only_those_results():
    write_suite(Path("vectors"), ROWS[:9])
    plant({spot(case, "ones"): "lose" for case in ROWS[1:7]})
    assert failed(verdict(*BACKEND)) == [case.id for case in ROWS[1:7]]


def test_a_known_crash_that_loses_the_context_does_not_fail_the_next_data_set():
    plant({spot(ADD_SCALAR, "small"): "lose"})
    Path("known.yaml").write_text("- {reason: r, data: small, status: crash}")
    assert passes(*BACKEND, "--expect=known.yaml")


def test_retries_stop_once_the_failures_plainly_recur():
    write_suite(Path("vectors"), ROWS)
    plant({spot(case, "ones"): "raise" for case in ROWS})
    assert len(failed(verdict(*BACKEND))) == 40
    # The first worker, four retries, and then the 1st, 2nd, 4th, 8th, 16th and 32nd case.
    assert len(Path("starts").read_text().split()) == 11


def test_a_worker_that_gets_another_device_stops_the_run():
    source = """
        import os
        class Moves:
            def describe(self):
                return "the CPU" if os.path.exists("full") else "the GPU"
            def prepare(self, node):
                if node.op != "add":
                    open("full", "w").close()
                    os.abort()
                return lambda inputs, outputs: outputs[0].__setitem__(..., inputs[0] + inputs[1])
    """
    result, report = reported(Path(), "--backend", backend_file(Path(), source, "Moves"))
    assert (result.exit_code, report["verdict"]["word"]) == (2, "STOPPED")
    assert 'a worker got "the CPU", but the run began on "the GPU"' in result.stderr


@pytest.mark.parametrize(
    ("kind", "jobs", "wanted"), [("GPU", None, 2), ("GPU", 5, 5), ("CPU", None, 8)]
)
def test_a_gpu_gets_few_workers_unless_told_otherwise(kind, jobs, wanted, monkeypatch):
    source = f"""
        from tvcheck.backends.opencl import OpenCL
        from tvcheck.backends.opencl import devices
        devices._device_class = lambda device: "{kind}"
    """
    monkeypatch.setattr(pool, "CORES", 8)
    config = RunConfig(
        Suite.open(Path("vectors")), backend_file(Path(), source, "OpenCL"), jobs=jobs
    )
    with closing(pool.Pool(config)) as workers:
        assert workers.greet().device and workers.jobs == wanted


def test_later_workers_are_given_the_first_ones_device(monkeypatch):
    source = """
        import os
        from tvcheck.backends.opencl import OpenCL
        print(os.environ.get("TVCHECK_DEVICE"), file=open("asked", "a"), flush=True)
        OpenCL.prepare = lambda self, node: os.abort()
    """
    monkeypatch.delenv("TVCHECK_DEVICE", raising=False)
    tvcheck("--backend", backend_file(Path(), source, "OpenCL"), "--op=clamp", "--mode=plain")
    first, second = Path("asked").read_text().split()
    assert first == "None" and second.isdigit()


def test_a_worker_that_dies_at_its_end_fails_the_run():
    plant({})
    with Path("mine.py").open("a") as file:
        file.write("import atexit; atexit.register(os.abort)")
    assert reasons(*BACKEND) == "after its last case, the process died of SIGABRT"


def test_a_finaliser_that_dies_fails_the_run():
    source = """
        import os
        class Mine:
            def __init__(self):
                self.itself = self
            def prepare(self, node):
                return lambda inputs, outputs: outputs[0].__setitem__(..., inputs[0] + inputs[1])
            def __del__(self, abort=os.abort):
                abort()
    """
    words = "--backend", backend_file(Path(), source, "Mine"), "--op=add"
    assert reasons(*words) == "after its last case, the process died of SIGABRT"


def test_one_killed_worker_does_not_cut_the_jobs_for_good():
    source = """
        import os, time
        def run(node, inputs):
            if not os.path.exists("killed"):
                print(os.getpid(), file=open("killed", "w"), flush=True)
                os.kill(os.getpid(), 9)
            with open("workers", "a") as file:
                print(os.getpid(), file=file)
            # One worker alone would take seconds, which gives the other time to start.
            time.sleep(0.05 * (len(set(open("workers"))) < 2))
            return 2 * inputs[0]
    """
    write_sweep(Path("sweep"))
    result = tvcheck("sweep", "--backend", backend_file(Path(), source), "--mode=plain", "-j2")
    assert (result.exit_code, len(set(Path("workers").read_text().split()))) == (0, 2)
