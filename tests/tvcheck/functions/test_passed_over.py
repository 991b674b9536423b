"""A decorated function is checked as the user's program calls it, or the run says why not."""

import subprocess
import sys
from pathlib import Path

import pytest

from checking import tvcheck
from tiny_suites import write_suite

ADD = "@tvcheck.kernel('add', types='int32')\ndef plus(x, y): return x + y\n"
WRAPPER = "def less(function): return lambda x, y: function(x, y) - 1\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_suite(Path("vectors"))


@pytest.mark.parametrize("text", [f"@less\n{ADD}", f"{ADD}def plus(x, y): return x - y\n"])
@pytest.mark.parametrize("file", ["kernels.py", "importer.py"])
def test_a_function_whose_name_stands_for_other_code_is_refused(text, file):
    Path("kernels.py").write_text(f"import tvcheck\n{WRAPPER}{text}")
    Path("importer.py").write_text("from kernels import plus\n")
    result = tvcheck(file)
    assert result.exit_code == 2 and "plus is wrapped or defined again" in result.stderr


def test_a_wrapper_beneath_the_decorator_is_checked():
    Path("kernels.py").write_text("import tvcheck\n" + WRAPPER + ADD.replace("def", "@less\ndef"))
    assert "expected" in tvcheck("kernels.py").stdout


def test_pytest_checks_a_function_that_a_test_file_only_imports():
    Path("kernels.py").write_text("import tvcheck\n" + ADD.replace("x + y", "x - y"))
    Path("test_mine.py").write_text("from kernels import plus\ndef test_it(): assert plus\n")
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert done.returncode == 1 and "FAIL: " in done.stdout and "1 passed" in done.stdout


@pytest.mark.parametrize("name", ["plus", "*"])
def test_an_imported_function_runs_though_a_later_import_takes_its_name(name):
    wrong = ADD.replace("int32", "float32").replace("x + y", "x - y")
    Path("floats.py").write_text(f"import tvcheck\n{wrong}")
    Path("integers.py").write_text(f"import tvcheck\n{ADD}")
    Path("both.py").write_text(f"from floats import {name}\nfrom integers import {name}\n")
    result = tvcheck("both.py")
    assert result.exit_code == 1 and "smallest  add/float32" in result.stdout


def test_a_dict_with_only_an_operator_keeps_the_others_away():
    text = "def run(node, inputs): return inputs[0] + inputs[1]\nrun.takes = {'op': 'add'}\n"
    Path("mine.py").write_text(text)
    assert tvcheck("mine.py:run").exit_code == 0
