import os
import subprocess
import sys

import numpy as np
import pytest

from tvref.kernels.jit import kernel, writes
from tvref.kernels.threads import share


def test_finding_the_operators_does_not_import_numba():
    script = "import sys, tvref.registry as r; r.references(); print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_second_process_loads_a_kernel_from_the_cache(tmp_path):
    script = "import numpy, tvref.kernels.libm as m; m.exp(numpy.ones(1))"
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    command = [sys.executable, "-c", script]
    assert "data saved" in subprocess.check_output(command, env=env, text=True)
    assert "data loaded" in subprocess.check_output(command, env=env, text=True)


def test_a_kernel_runs_where_it_cannot_be_cached():
    def fill(out):
        out[0] = 7

    # Numba finds no cache folder for this, as for a read-only install without a home folder.
    fill.__code__ = fill.__code__.replace(co_filename="nowhere.py")
    out = np.zeros(1)
    kernel(writes("float64"))(fill)(out)
    assert out[0] == 7


@pytest.mark.parametrize(
    ("pieces", "worth", "expected"),
    [(10, 0, [(0, 10)]), (10, 9, [(0, 3), (3, 6), (6, 10)]), (2, 9, [(0, 1), (1, 2)])],
)
def test_work_is_shared_only_as_far_as_it_is_worth(monkeypatch, pieces, worth, expected):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    ranges = []
    share(lambda *each: ranges.append(each), pieces, worth)
    assert sorted(ranges) == expected


def test_an_error_on_another_thread_reaches_the_caller(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    with pytest.raises(ZeroDivisionError):
        share(lambda start, _: 1 / (start - 1), 2, 2)


def test_shared_work_keeps_the_callers_error_state_and_is_not_shared_again(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    seen = []

    def work(*_):
        share(lambda *each: seen.append((each, np.geterr()["divide"])), 8, 8)

    with np.errstate(divide="ignore"):
        share(work, 2, 2)
    assert seen == [((0, 8), "ignore")] * 2


def test_a_forked_child_can_share_work_too():
    script = """
import os, signal
from tvref.kernels.threads import share
share(max, 2, 2)
if not os.fork():
    signal.alarm(20)
    share(max, 2, 2)
    os._exit(7)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    env = os.environ | {"NUMBA_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env, text=True) == "7\n"
