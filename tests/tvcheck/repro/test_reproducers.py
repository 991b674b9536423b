import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from checking import backend_file, reported, tvcheck
from tiny_suites import write_suite

# It imports nothing of ours, and the script runs where nothing of ours can be imported.
BACKEND = """
    import ctypes, time
    import numpy as np

    class Right:
        def prepare(self, node):
            self.attrs = node.attrs
            return lambda inputs, outputs: self.run(node, *inputs, out=outputs[0])

        def run(self, node, a, b=None, *, out):
            if node.op == "clamp":
                np.clip(a, node.attrs["min_val"], node.attrs["max_val"], out=out)
            elif node.op == "dim":
                out[...] = a.shape[0]
            elif node.op == "reciprocal":
                out[...] = 1 / a
            else:
                {"add": np.add, "sub": np.subtract, "greater": np.greater}[node.op](a, b, out=out)

        def infer(self, node):
            return [np.broadcast_shapes(*(each.shape for each in node.inputs))]

    class Inexact(Right):
        def run(self, node, a, out):
            out[...] = 1.000001 / a

    class Overrun(Right):
        def run(self, node, a, b, out):
            super().run(node, a, b, out=out)
            ctypes.memset(out.ctypes.data + out.nbytes, 0, 1)

    class Dense(Right):
        def run(self, node, a, b, out):
            ctypes.memmove(out.ctypes.data, (a + b).tobytes(), out.nbytes)

    class Clobbers(Right):
        def run(self, node, a, b, out):
            out[...] = a
            out += b

    class Scratch(Right):
        def run(self, node, a, b, out):
            self.sum = a + b
            time.sleep(0.01)
            out[...] = self.sum

    class LastAttributes(Right):
        def run(self, node, a, b=None, *, out):
            np.clip(a, self.attrs.get("min_val", 0), self.attrs.get("max_val", 0), out=out)

    class Lenient(Right):
        def infer(self, node):
            return [node.inputs[0].shape]

    class NeedsOutput(Right):
        def infer(self, node):
            if node.outputs[0].shape is None:
                raise ValueError("not configured")
            return super().infer(node)

    class Segfault(Right):
        def run(self, *_, out):
            ctypes.string_at(0)

    class Quits(Right):
        def run(self, *_, out):
            ctypes.CDLL(None)._exit(0)

    class Hangs(Right):
        def run(self, *_, out):
            time.sleep(1000)

    class SecondTurn(Right):
        def run(self, node, a, b, out):
            super().run(node, a + (node.op == "add" and a[0] == 2), b, out=out)

    class Whole(Right):
        start = 100

        def prepare_graph(self, graph):
            total = np.array([self.start], np.int32)
            return lambda inputs, outputs: np.copyto(outputs[0], np.add(total, *inputs, out=total))

    class WholeFromZero(Whole):
        start = 0

    class ByText(Whole):
        def prepare_graph(self, graph):
            if str(graph.inputs[0]) == "int32[1]" and graph.steps[0].inputs == ():
                self.start = 0
            return super().prepare_graph(graph)

    class Tires(Right):
        prepared = 0

        def prepare(self, node):
            self.prepared += 1
            return super().prepare(node) if self.prepared < 3 else lambda *_: None
"""
ALONE = """
import sys
sys.modules.update(tvcheck=None, tvcore=None)
"""


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return write_suite(tmp_path_factory.mktemp("suite"))


def replay(folder, empty, *arguments):
    return subprocess.run(
        [sys.executable, folder / "repro.py", *arguments], cwd=empty, capture_output=True, text=True
    )


def reproducer(suite, folder, backend, options):
    """The one group's folder, moved to where nothing else is."""
    _, report = reported(folder, suite, "--backend", backend, "--repro", folder / "out", *options)
    [group] = report["groups"]
    assert group["reproducer"]["confirmed"]
    return Path(shutil.move(group["reproducer"]["path"], folder / "elsewhere"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("Inexact", "--op reciprocal --mode plain", "2 of 2 wrong"),
        ("Overrun", "-k add/int32/2x3 --mode plain", "stray write in or around output: bytes 24"),
        ("Dense", "-k add/int32/2x3 --mode strided", "stray write"),
        ("Dense", "-k add/int32/2x3 --mode views", "stray write"),
        ("Clobbers", "-k add/int32/2x3 --mode inplace", "expected 11, got 2"),
        ("Scratch", "-k add/int32/2x3 --mode concurrent", "6 of 6 wrong"),
        ("LastAttributes", "-k min=-2 --mode repeat", "wrong"),
        ("Lenient", "--op add --mode validate", "breaks the rule broadcastable"),
        ("NeedsOutput", "-k add/int32/2x3 --mode validate", "refuses a valid node"),
        ("Segfault", "-k add/int32/2x3 --mode plain", "Segmentation fault"),
        ("Quits", "-k add/int32/2x3 --mode plain", "exit status 0"),
        ("Hangs", "-k add/int32/2x3 --mode plain --timeout 2", "hung"),
        ("SecondTurn", "-k graph/loop --mode plain", "body[1].next"),
        ("WholeFromZero", "-k graph/counter --mode repeat", "expected 95, got -5"),
        ("ByText", "-k graph/counter --mode repeat", "expected 95, got -5"),
    ],
)
def test_a_reproducer_fails_on_the_faulty_backend_and_passes_on_the_right_one(
    name, options, words, suite, tmp_path, monkeypatch
):
    folder = reproducer(suite, tmp_path, backend_file(tmp_path, BACKEND, name), options.split())
    (tmp_path / "empty").mkdir()
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(ALONE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    faulty = replay(folder, tmp_path / "empty")
    assert faulty.returncode == 1 and words in faulty.stdout
    for right in ("Right", "Whole") if name == "WholeFromZero" else ("Right",):
        assert replay(folder, tmp_path / "empty", f"{tmp_path}/mine.py:{right}").returncode == 0


def test_an_opencl_reproducer_holds_the_source_as_built_and_the_launches(suite, tmp_path):
    source = """
        from tvcheck.backends.opencl import OpenCL

        class Mine(OpenCL):
            def build(self, source):
                return super().build("#define get_global_id(axis) 0\\n" + source)
    """
    options = "-k", "add/int32/2x3", "--mode", "plain"
    folder = reproducer(suite, tmp_path, backend_file(tmp_path, source, "Mine"), options)
    assert (folder / "backend/kernels.cl").read_text().startswith("#define get_global_id(axis) 0")
    assert "global size 64, local size 64" in (folder / "backend/launches.txt").read_text()
    assert replay(folder, folder, "opencl").returncode == 0


def test_a_failure_that_needs_earlier_cases_is_not_vouched_for(suite, tmp_path):
    options = "--backend", backend_file(tmp_path, BACKEND, "Tires"), "--op=add", "--mode=plain"
    assert "did not fail when tried" in tvcheck(suite, *options, "--repro", tmp_path).stdout
    assert "did NOT fail" in (tmp_path / "1-add/README.txt").read_text()


def test_a_folder_with_other_files_is_left_alone_and_the_report_is_written(suite, tmp_path):
    notes = tmp_path / "1-reciprocal/notes.txt"
    notes.parent.mkdir()
    notes.write_text("mine")
    options = "--backend", backend_file(tmp_path, BACKEND, "Inexact"), "--op=reciprocal"
    result, report = reported(tmp_path, suite, *options, "--repro", tmp_path)
    assert result.exit_code == 1 and (tmp_path / "1-reciprocal.2/repro.py").exists()
    assert notes.read_text() == "mine" and report["summary"]["fail"] == 2


@pytest.mark.parametrize("edited", [None, "repro.py", "backend/my_fix.cl"])
def test_a_rerun_replaces_a_reproducer_only_if_nobody_has_changed_it(edited, suite, tmp_path):
    options = "--backend", backend_file(tmp_path, BACKEND, "Inexact"), "--op=reciprocal"
    first = tmp_path / "bugs/1-reciprocal"
    tvcheck(suite, *options, "--repro", first.parent)
    if edited:
        (first / edited).parent.mkdir(exist_ok=True)
        (first / edited).write_text("mine")
    tvcheck(suite, *options, "--repro", first.parent)
    assert len(list(first.parent.iterdir())) == 1 + bool(edited)
    assert not edited or (first / edited).read_text() == "mine"
