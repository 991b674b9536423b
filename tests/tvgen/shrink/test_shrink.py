import shlex
import subprocess
import sys

import numpy as np
import pytest

from building import DOUBLING, build, cases_of, files_of, tvgen, write_spec
from tvcore.suite.reader import Suite
from tvgen.plan.choices import Settings
from tvgen.shrink.oracle import Oracle, refuse_built_suite

BACKENDS = """\
import numpy as np

def right(node, inputs):
    return inputs[0].transpose(node.attrs["perms"])

def drops_tail(node, inputs):
    x = inputs[0].copy()
    if x.shape[-1] > 8:
        x[..., x.shape[-1] // 8 * 8 :] = 0
    return x.transpose(node.attrs["perms"])

def loses_nan(node, inputs):
    return np.fmax(*inputs)

class Stale:
    def prepare(self, node):
        first = []
        def kernel(inputs, outputs):
            first.append(inputs[0].transpose(node.attrs["perms"]).copy())
            outputs[0][...] = first[0]
        return kernel
"""


@pytest.fixture(autouse=True)
def backends(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_spec(tmp_path, BACKENDS, "kernels.py")


def shrunk(tmp_path, id, backend):
    result = tvgen("shrink", id, "--backend", f"kernels.py:{backend}")
    assert result.exit_code == 0, result.output
    rerun = shlex.split(result.stdout.splitlines()[-1])[2:]
    assert subprocess.run([sys.executable, "-m", "tvcheck", *rerun], check=False).returncode == 1
    return cases_of(Suite.open(tmp_path / "shrunk"))[0]


@pytest.mark.slow
def test_a_tail_fault_shrinks_to_one_tile_and_one_value(tmp_path):
    ids = tvgen("list", "--op", "transpose").stdout.split()
    id = next(each for each in ids if each.endswith("x33") and each.count("x") == 3)
    (data,) = shrunk(tmp_path, id, "drops_tail").data
    assert np.abs(data.inputs[0].astype(float)).tolist() == [0] * 8 + [1]


@pytest.mark.slow
def test_a_value_that_the_fault_needs_is_kept(tmp_path):
    id = "maximum/float32/nan_mode=PROPAGATE,shape1=17x33,shape2=17x33"
    (data,) = shrunk(tmp_path, id, "loses_nan").data
    assert sorted(str(abs(each.item())) for each in data.inputs) == ["0.0", "nan"]


def test_stale_state_keeps_two_data_sets(tmp_path):
    case = shrunk(tmp_path, "transpose/int32/perms=1-0,shape=35x67", "Stale")
    assert [data.inputs[0].size for data in case.data] == [1, 1]


@pytest.mark.parametrize(("backend", "message"), [("right", "does not fail"), ("absent", "absent")])
def test_without_a_failure_nothing_is_written(tmp_path, backend, message):
    id = "transpose/int8/perms=1-0,shape=35x67"
    result = tvgen("shrink", id, "--backend", f"kernels.py:{backend}")
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not (tmp_path / "shrunk").exists()


@pytest.mark.slow
def test_a_failure_is_shrunk_under_the_backends_own_precision(tmp_path):
    source = """
        import numpy as np

        def run(node, inputs):
            a, b = ((x.view(np.uint32) & 0xFFFFE000).view(np.float32) for x in inputs[:2])
            return a[..., :4] @ b[:, :4]

        run.precision = "tf32"
    """
    write_spec(tmp_path, source, "kernels.py")
    ids = tvgen("list", "--op", "matmul", "--tier", "smoke").stdout.split()
    id = next(each for each in ids if each.startswith("matmul/float32/") and "C=17" in each)
    case = shrunk(tmp_path, id, "run")
    # Under the plain bounds, a product of one term would fail already.
    assert (case.subject.inputs[0].shape, "matmul=tf32" in case.built_for) == ((1, 1, 5), True)


def test_a_built_suite_is_not_replaced_but_a_shrunk_case_is(tmp_path):
    suite = build(tmp_path / "vectors", write_spec(tmp_path, DOUBLING))
    before = files_of(suite.folder)
    result = tvgen("shrink", "add/int32/N=3", "spec.yaml", "--backend=cpu", "-o", "vectors")
    assert result.exit_code == 2 and "this is a built suite" in result.stderr
    assert files_of(suite.folder) == before
    Oracle((), Settings()).write(cases_of(suite)[:1], tmp_path / "shrunk")
    refuse_built_suite(tmp_path / "shrunk")
