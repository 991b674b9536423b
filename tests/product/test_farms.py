"""One process, shards and a cluster give the same suite and the same results."""

import pickle
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from building import build, files_of, tvgen, write_spec
from checking import tvcheck
from clusters import loopback_cluster
from tvcore.errors import UserError
from tvcore.parallel import cluster_task

pytestmark = pytest.mark.tools

# Once armed, the first process that comes by says who it is, and stays.
TRAP = """\
import os, pathlib, time

def trap():
    try:
        os.remove("armed")
    except FileNotFoundError:
        return
    pathlib.Path("pid").write_text(str(os.getpid()))
    os.rename("pid", "trapped")
    time.sleep(600)
"""
REFERENCE = """
def add(input1, input2):
    trap()
    return input1 + input2
"""
BACKEND = """
def run(node, inputs):
    trap()
    total = inputs[0] + inputs[1]
    if total.size == 5:
        os.abort()
    if total.size > 8:
        total[-1] += 1
    return total
"""
SPEC = """\
op: {op}
ref: reference.py:add
types: [{{T: int32}}]
vary: {{N: 2..13}}
inputs: {{input1: "T[N]", input2: "T[N]"}}
outputs: {{output: "T[N]"}}
limits: {{input1: -100..100, input2: -100..100}}
accuracy: exact
"""
CHECK = "suite", "--backend", "mine.py:run", "--mode", "plain"


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster(2) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """A folder with the suite and the report of one process."""
    folder = tmp_path_factory.mktemp("farm")
    (folder / "specs").mkdir()
    (folder / "specs" / "reference.py").write_text(TRAP + REFERENCE)
    (folder / "mine.py").write_text(TRAP + BACKEND)
    for op in ("plus", "total"):
        write_spec(folder / "specs", SPEC.format(op=op), f"{op}.yaml")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        build(Path("suite"), "specs")
        assert tvcheck(*CHECK, "--json", "alone.json").exit_code == 1
        report = Path("alone.json").read_text()
        assert all(f'"status": "{status}"' in report for status in ("pass", "fail", "crash"))
        yield report


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def losing_a_worker(cluster):
    """Kill the cluster's worker in the middle of a task."""

    def kill():
        until(Path("trapped").exists)
        trapped = psutil.Process(int(Path("trapped").read_text()))
        ours = {nanny.pid for nanny in cluster.workers.values()}
        (worker,) = (each for each in trapped.parents() if each.pid in ours)
        worker.kill()
        until(lambda: is_gone(trapped))
        Path("trapped").unlink()

    Path("armed").touch()
    with ThreadPoolExecutor(1) as threads:
        killing = threads.submit(kill)
        yield
        killing.result()


def test_four_shards_merge_into_the_report_of_one_process(alone):
    Path("shards").mkdir()
    for index in range(1, 5):
        tvcheck(*CHECK, "--shard", f"{index}/4", "--json", f"shards/{index}.json")
    assert {each.read_text().count('\n  {"id"') for each in Path("shards").iterdir()} == {6}
    assert tvcheck("suite", "--merge", "shards", "--json", "merged.json").exit_code == 1
    assert Path("merged.json").read_text() == alone


def test_a_cluster_builds_the_same_suite_though_it_loses_a_worker(alone, cluster):
    with losing_a_worker(cluster):
        build(Path("farmed"), "specs", "--cluster", cluster.scheduler_address)
    assert files_of(Path("farmed")) == files_of(Path("suite"))


def test_a_cluster_gives_the_same_report_though_it_loses_a_worker(alone, cluster):
    with losing_a_worker(cluster):
        tvcheck(*CHECK, "--cluster", cluster.scheduler_address, "--json", "farmed.json")
    assert Path("farmed.json").read_text() == alone


def test_an_error_on_a_worker_reads_as_it_does_here(alone, cluster):
    result = tvcheck("suite", "--backend", "none.py:run", "--cluster", cluster.scheduler_address)
    assert result.exit_code == 2
    assert result.stderr == "none.py: no such file; check the path in --backend\n"


def test_a_scheduler_that_does_not_answer_leaves_no_suite(alone, monkeypatch):
    monkeypatch.setattr("tvcore.parallel.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        result = tvgen("build", "specs", "-o", "never", "--cluster", address)
    assert (result.exit_code, Path("never").exists()) == (2, False)
    assert "no Dask scheduler answers" in result.stderr


@pytest.mark.parametrize(
    ("change", "words"), [({"release": "0.0"}, "install 0.0"), ({"shared": Path("no")}, "see no")]
)
def test_a_worker_that_differs_from_the_command_says_how(tmp_path, change, words):
    error = pickle.loads(
        cluster_task.run(cluster_task.Origin.here(tmp_path)._replace(**change), b"")
    )
    assert isinstance(error, UserError)
    assert words in str(error)
