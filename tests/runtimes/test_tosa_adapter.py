"""The backend tosa does not report the model's death as a refusal."""

import signal

import pytest

from tiny_suites import ADD
from tvcheck.backends.tosa import Tosa
from tvcheck.backends.tosa.kernel import Kernel
from tvcheck.backends.tosa.model import Reply

pytestmark = pytest.mark.tools


@pytest.mark.parametrize(
    ("log", "error"), [("malloc(): invalid size", RuntimeError), ("ASSERTION at a.cc", ValueError)]
)
def test_a_model_that_dies_has_refused_a_node_only_if_it_said_so(monkeypatch, log, error):
    monkeypatch.setattr(Kernel, "run", lambda *_: Reply(-signal.SIGABRT, log))
    with pytest.raises(error, match="it died of SIGABRT"):
        Tosa().infer(ADD.subject)
