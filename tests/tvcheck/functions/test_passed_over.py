"""A decorated function is checked as the user's program calls it, or the run says why not."""

import subprocess
import sys
from pathlib import Path
from textwrap import indent

import pytest

from checking import tvcheck
from decorated import load
from tiny_suites import write_suite
from tvcore.errors import UserError
from tvcore.suite.reader import Suite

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


WRONG = "def greater(x, y): return x < y\n"
MARKED = "@tvcheck.kernel\n" + WRONG
OMITTED = {
    "no sign": (f"tvcheck.kernel(types='int32')\n{WRONG}", "decorates no function"),
    "no call either": (f"tvcheck.kernel\n{WRONG}", "decorates no function"),
    "imported name": (f"from tvcheck import kernel as k\nk\n{WRONG}", "decorates no function"),
    "kept": (f"mark = tvcheck.kernel('greater')\n{WRONG}", "decorates no function"),
    "main": ("if __name__ == '__main__':\n" + indent(MARKED, " "), "greater never runs"),
    "nested": ("def test_it():\n" + indent(MARKED, " "), "greater never runs"),
}


@pytest.mark.parametrize("slip", OMITTED)
def test_a_decorator_that_took_no_effect_is_named(slip, tmp_path):
    text, words = OMITTED[slip]
    [sentence] = load(tmp_path, ADD + text).unused_kernels(Suite.open(Path("vectors")))
    assert sentence.startswith("mine.py:") and words in sentence
    with pytest.raises(UserError, match=words):
        load(tmp_path, text)


@pytest.mark.parametrize(
    "start",
    [
        f"if not np:\n{indent(ADD, ' ')}else:",
        f"try:\n import no_such_library\n{indent(ADD, ' ')}except ImportError:",
        "try: from fast import plus\nexcept ImportError:",
    ],
)
def test_a_fallback_of_the_same_name_does_not_stand_for_a_kernel(start, tmp_path):
    Path("fast.py").write_text(f"import no_such_library, tvcheck\n{ADD}")
    backend = load(tmp_path, f"{start}\n{indent(ADD, ' ')}")
    [sentence] = backend.unused_kernels(Suite.open(Path("vectors")))
    assert "plus " in sentence and "never runs" in sentence
    assert tvcheck("mine.py:plus").exit_code == 0


@pytest.mark.parametrize(("name", "status"), [("plus", 1), ("*", 1), ("plus as inner", 0)])
def test_an_imported_kernel_may_not_be_defined_again(name, status):
    Path("kernels.py").write_text(f"import tvcheck\n{ADD}")
    Path("importer.py").write_text(f"from kernels import {name}\ndef plus(x, y): return x - y\n")
    result = tvcheck("importer.py")
    assert (result.exit_code, "plus is wrapped or defined again" in result.stdout) == (status,) * 2


def test_a_lost_sign_fails_the_run_of_a_file_that_imports_the_function():
    Path("kernels.py").write_text(f"import tvcheck\n{ADD}{OMITTED['no sign'][0]}")
    Path("importer.py").write_text("from kernels import plus, greater\n")
    result = tvcheck("importer.py")
    assert result.exit_code == 1 and "kernels.py:4: this decorates no function" in result.stdout


def test_a_redefinition_is_found_beneath_a_wrapper_that_hides_the_name(tmp_path):
    text = WRAPPER + ADD.replace("def", "@less\ndef") + "def plus(x, y): return x\n"
    [sentence] = load(tmp_path, text).unused_kernels(Suite.open(Path("vectors")))
    assert "plus is wrapped or defined again" in sentence


@pytest.mark.parametrize(
    "text",
    [
        f"def make():\n{indent(ADD, ' ')}make()",
        "mark = tvcheck.kernel('add')\n@mark\ndef plus(x, y): return x + y",
        "def add(x, y): return x + y\ntvcheck.kernel(add)",
        "@tvcheck.kernel(\n    'add',\n)\ndef plus(x, y): return x + y",
        "@tvcheck.kernel\ndef add(x, y): return x + y",
    ],
)
def test_other_ways_to_apply_the_decorator_are_not_blamed(text, tmp_path):
    assert load(tmp_path, text).unused_kernels(Suite.open(Path("vectors"))) == []


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["test_other.py", "--tvcheck-options=--mode plain"], 4, "no function with @tvcheck"),
        pytest.param(
            ["test_other.py", "--tvcheck-options=--mode plain", "-n1"],
            4,
            "no function with @tvcheck",
            marks=pytest.mark.slow,
        ),
        (["test_other.py", "-o", "addopts=--tvcheck-options=--mode=plain"], 0, "1 passed"),
        (["test_other.py", "--tvcheck=--backend cpu", "-k", "test_it"], 4, "none of its tests"),
        (["test_other.py", "fixtures"], 4, "conftest.py:2: plus would go unchecked"),
        (["test_other.py", "test_lost.py"], 2, "test_lost.py:2: this decorates no function"),
    ],
)
def test_pytest_is_not_green_with_no_kernel_collected(words, status, said):
    Path("test_other.py").write_text("def test_it(): assert 1 + 1 == 2\n")
    Path("fixtures").mkdir()
    Path("fixtures/conftest.py").write_text(f"import tvcheck\n{ADD}")
    Path("test_lost.py").write_text(f"import tvcheck\n{OMITTED['no sign'][0]}")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status and said in done.stdout + done.stderr


def write_modules(start=""):
    """`other` and the package `outer` hold a wrong `greater`; `middle` only imports it."""
    Path("outer").mkdir()
    for name in ("other.py", "outer/inner.py"):
        Path(name).write_text(f"{start}import tvcheck\nBLOCK = 8\n{MARKED}")
    Path("outer/__init__.py").write_text("from .inner import greater\n")
    Path("middle.py").write_text("import other\n")


STATEMENTS = [
    *("import other", "import other as o", "from other import greater", "from other import *"),
    *("import middle", "import outer", "import outer.inner", "from outer import inner"),
    "from outer import greater",
]


@pytest.mark.parametrize(
    "statement", [*STATEMENTS, "__import__('other')", "import runpy; runpy.run_path('other.py')"]
)
def test_the_kernels_of_an_imported_module_run(statement, tmp_path):
    write_modules()
    assert load(tmp_path, f"{statement}\n{ADD}").description.startswith("plus, greater on")


@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_kernel_behind_a_failed_import_is_named(statement, tmp_path):
    write_modules("import no_such_library\n")
    backend = load(tmp_path, f"try: {statement}\nexcept ImportError: pass\n{ADD}")
    [sentence] = backend.unused_kernels(Suite.open(Path("vectors")))
    assert sentence.startswith("mine.py:2: greater in ") and "this import failed" in sentence


@pytest.mark.parametrize(
    "text",
    [
        "from other import BLOCK",
        "def benchmark(): import other",
        "if __name__ == '__main__': import other",
        "try: import no_such_library\nexcept ImportError: pass",
    ],
)
def test_an_import_that_asks_for_no_further_kernel_is_not_blamed(text, tmp_path):
    write_modules()
    backend = load(tmp_path, f"{text}\n{ADD}")
    assert backend.description.startswith("plus on")
    assert backend.unused_kernels(Suite.open(Path("vectors"))) == []


def test_pytest_checks_an_imported_module_once():
    write_modules()
    for name in ("test_a.py", "test_b.py"):
        Path(name).write_text("def test_it(): assert middle\nimport middle\n")
    words = "-q", "--assert=plain", "-p", "no:hypothesispytest", "--tvcheck-options=--mode plain"
    done = subprocess.run([sys.executable, "-m", "pytest", *words], capture_output=True, text=True)
    assert done.returncode == 1 and "2 passed" in done.stdout
    assert "tvcheck test_a.py: FAIL" in done.stdout and "test_b.py" not in done.stdout


@pytest.mark.parametrize("first", ["", f"import tvcheck\n{ADD}"])
def test_pytest_tells_apart_two_folders_modules_of_one_name(first):
    second = f"import tvcheck\n{ADD}".replace("+", "-")
    for folder, source in (("a", first), ("b", second)):
        Path(folder).mkdir()
        Path(folder, "kernels.py").write_text(source)
        Path(folder, f"test_{folder}.py").write_text("import kernels")
    words = "-q", "--assert=plain", "-p", "no:hypothesispytest", "a", "b"
    done = subprocess.run([sys.executable, "-m", "pytest", *words], capture_output=True, text=True)
    assert done.returncode == 1 and "tvcheck b/test_b.py: FAIL" in done.stdout


@pytest.mark.parametrize("is_typed", [True, False])
def test_pytest_fails_if_it_skips_all_the_cases_that_typed_options_ask_for(is_typed):
    mark = 'import pytest, tvcheck\npytestmark = pytest.mark.skip("no GPU")\n'
    Path("one.py").write_text(mark + ADD)
    words = "one.py", "-p", "no:hypothesispytest", *["--tvcheck-options=--mode plain"] * is_typed
    done = subprocess.run([sys.executable, "-m", "pytest", *words], capture_output=True, text=True)
    assert done.returncode == is_typed and "no case ran, so there is no verdict" in done.stdout
    assert ("skipped every case" in done.stdout) == is_typed


def test_pytest_selects_a_kernels_cases_by_its_name():
    kernel = '@tvcheck.kernel("add")\ndef fast(a, b): return a - b\n'
    Path("one.py").write_text(f"import tvcheck\n{kernel}def test_fast(): assert fast(1, 0) == 1")
    words = "one.py", "-p", "no:hypothesispytest", "-k", "fast"
    done = subprocess.run([sys.executable, "-m", "pytest", *words], capture_output=True, text=True)
    assert done.returncode == 1 and "tvcheck one.py: FAIL" in done.stdout


def test_pytest_names_a_kernel_that_only_a_running_test_imports():
    Path("late.py").write_text(f"import tvcheck\n{ADD}")
    Path("one.py").write_text("def test_it(): import late")
    words = "one.py", "-p", "no:hypothesispytest"
    done = subprocess.run([sys.executable, "-m", "pytest", *words], capture_output=True, text=True)
    assert "not checked: plus, which no test file imports at its top" in done.stdout


@pytest.mark.parametrize(("sign", "failures"), [("+", 0), ("-", 1)])
def test_a_mark_of_xfail_leaves_no_green_xml_for_a_wrong_kernel(sign, failures):
    mark = "import pytest, tvcheck\npytestmark = pytest.mark.xfail\n"
    Path("one.py").write_text(mark + ADD.replace("+", sign))
    words = "one.py", "-p", "no:hypothesispytest", "--junitxml=r.xml"
    done = subprocess.run([sys.executable, "-m", "pytest", *words], capture_output=True)
    assert done.returncode == Path("r.xml").read_text().count("<failure") == failures


@pytest.mark.parametrize(
    ("options", "status", "is_named"),
    [
        (["--tvcheck-options=--mode plain"], 1, True),
        (["--tvcheck-options=--mode plain", "--ignore=src"], 0, False),
        (["--tvcheck-options=--mode plain", "test_a.py"], 0, False),
        (["--tvcheck-options=--mode plain", "-k", "plain"], 0, False),
        pytest.param(["-n2"], 0, True, marks=pytest.mark.slow),
        ([], 0, True),
    ],
)
def test_pytest_names_a_file_of_kernels_that_nothing_collects(options, status, is_named):
    Path("src").mkdir()
    for name in ("test_a.py", "src/forgotten.py"):
        Path(name).write_text(f"import tvcheck\n{ADD}")
    words = "-p", "no:hypothesispytest", *options
    done = subprocess.run([sys.executable, "-m", "pytest", *words], capture_output=True, text=True)
    assert done.returncode == status
    assert ("not checked: the kernels in src/forgotten.py" in done.stdout) == is_named


def test_pytest_names_such_a_file_even_if_it_checks_no_kernel():
    Path("test_a.py").write_text("def test_it(): pass")
    Path("forgotten.py").write_text(f"import tvcheck\n{ADD}")
    done = subprocess.run([sys.executable, "-m", "pytest"], capture_output=True, text=True)
    assert "1 passed, 1 skipped" in done.stdout and "the kernels in forgotten.py" in done.stdout


def test_pytest_refuses_a_named_file_that_adds_nothing():
    Path("one.py").write_text(f"import tvcheck\n{ADD}")
    Path("two.py").write_text("def sub(x, y): return x - y")
    words = "one.py", "two.py", "-p", "no:hypothesispytest", "--tvcheck-options=--mode plain"
    done = subprocess.run([sys.executable, "-m", "pytest", *words], capture_output=True, text=True)
    assert done.returncode == 4 and "two.py: it adds no test" in done.stderr


@pytest.mark.parametrize("imported", ["tried", "gpu"])
def test_pytest_names_a_kernel_whose_file_failed_before_it_imported_tvcheck(imported):
    Path("gpu.py").write_text(f"import no_such_library, tvcheck\n{ADD}")
    tries = "try: import {}\nexcept ImportError: pass\n"
    Path("tried.py").write_text(tries.format("gpu"))
    Path("test_a.py").write_text(tries.format(imported) + "def test_it(): pass\n")
    words = "-q", "--assert=plain", "-p", "no:hypothesispytest"
    done = subprocess.run([sys.executable, "-m", "pytest", *words], capture_output=True, text=True)
    assert done.returncode == 2 and "plus in gpu never runs" in done.stdout
