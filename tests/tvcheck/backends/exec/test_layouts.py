"""A C runner that states layouts."""

import subprocess
from pathlib import Path

import pytest

from c_programs import STRICT
from checking import check
from layout_cases import INT4_PRODUCT, POINTWISE
from tiny_suites import ADD
from tvcheck.backends.exec.backend import Exec
from tvcheck.cli import starters
from tvcore.errors import UserError
from tvcore.formats import C_HEADER

pytestmark = pytest.mark.tools


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("laid_out") / "runner"
    sources = (
        Path(__file__).with_name("laid_out.c"),
        Path(starters.__file__).with_name("c") / "tvrunner.c",
    )
    options = *STRICT, "-pthread", "-fsanitize=address", "-I", C_HEADER.parent
    subprocess.run(["gcc", *options, *sources, "-o", path], check=True)
    return path


def test_right_kernels_pass_in_every_mode(program):
    backend = Exec(str(program))
    for mode in backend.modes:
        assert [check(backend, case, mode).status for case in (POINTWISE, INT4_PRODUCT)] == [
            "pass"
        ] * 2
    assert check(backend, ADD).status == "unsupported"
    assert backend.close_runner() == []


def test_planted_faults_are_caught(program):
    outcome = check(Exec(f"{program} 'past the end'"), POINTWISE)
    assert outcome.message == "overrun: 4 bytes changed, up to 4 past the end of output"
    assert check(Exec(f"{program} nibbles"), INT4_PRODUCT).symptoms == ("values",)


def test_wrong_layouts_are_refused(program):
    with pytest.raises(UserError, match="give each operand one line"):
        check(Exec(f"{program} 'one line'"), POINTWISE)
    with pytest.raises(UserError, match='for add, unknown operand "input"'):
        check(Exec(f"{program} 'takes all'"), ADD)
    assert "TV_MAX_RANK" in check(Exec(f"{program} 'high rank'"), POINTWISE).message
