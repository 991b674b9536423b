"""A pass names the lines of the user's Python that no case reached, however the run was made."""

import subprocess
import sys
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import pytest

from checking import tvcheck
from decorated import write
from planted import verdict
from tiny_suites import ADD, ADD_ROW, write_suite
from tvcheck import cli
from tvcheck.harness.line_tracer import LineTracer
from tvcheck.results.lines import encode_lines

# Its first line is line 2. The first case takes line 8, the second line 10, and neither line 6.
BRANCHES = """
    @tvcheck.kernel
    def add(a, b):
        assert a.size
        if hasattr(a, "is_cuda"):
            return a - b
        if a.ndim == 2:
            return a + b
        else:
            return np.add(
                a, b
            )
"""
UNREACHED = ["line 6 of mine.py, which no case reached"]
OPTIONS = "mine.py", "--mode=plain"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_suite(Path("vectors"), [ADD, ADD_ROW])
    write(".", BRANCHES)


def unchecked(*arguments, says=""):
    return verdict(*arguments, says=says)["verdict"]["scope"]["unchecked"]


def test_a_whole_run_names_the_line_and_a_part_of_one_does_not():
    assert unchecked(*OPTIONS) == unchecked(*OPTIONS, "-j2") == UNREACHED
    for shard in "12":
        assert unchecked(*OPTIONS, f"--shard={shard}/2") == []
        Path("r.json").rename(f"{shard}.json")
    assert unchecked("--merge=1.json", "--merge=2.json") == UNREACHED


def test_a_resumed_run_remembers_the_lines_that_ran(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(cli, "_conclude", lambda *_: 2)
        tvcheck(*OPTIONS, "--json=r.json")
    journal = Path("r.json.journal")
    journal.write_text(journal.read_text().rpartition('{"task"')[0])
    assert unchecked(*OPTIONS, "--resume", says="going on after 1 result") == UNREACHED


@pytest.mark.slow
def test_pytests_processes_share_the_lines_that_ran():
    words = "mine.py", "-n2", "--dist=load", "--tvcheck-options=--mode plain"
    done = subprocess.run([sys.executable, "-m", "pytest", *words], capture_output=True, text=True)
    assert f"; not checked: {UNREACHED[0]}\n" in done.stdout


def lines_of(source, *arguments):
    path = write(".", source, "traced.py").absolute()
    module = ModuleType("traced")
    module.__file__ = str(path)
    exec(compile(path.read_text(), str(path), "exec"), vars(module))
    tracer = LineTracer()
    result = tracer.traced(module.run)(*arguments)
    with patch.dict(sys.modules, traced=module):
        found = encode_lines(set(tracer.take_new(module.run)))["traced.py"].values()
    return result, {
        key: sorted(n for each in found for n in each[key]) for key in ("ran", "not_run")
    }


def test_refusals_do_not_count():
    source = """
        def never(): return 1
        def run(x):
            '''Line 4 is no statement that runs.'''
            if x < 0:
                message = "negative"
                raise ValueError(message)
            try:
                y = [
                    x for _ in ()
                ]
            except KeyError:
                y = never()
            match x:
                case 0: pass
                case 7:
                    return 14
            return y
    """
    assert lines_of(source, 1) == ([], {"ran": [5, 9, 14, 18], "not_run": [2, 13, 17]})


def test_a_long_loop_is_not_traced_to_its_end():
    source = """
        import sys
        def run(turns):
            for _ in range(turns):
                turns += 0
            return sys.gettrace()
    """
    assert lines_of(source, 10)[0] is not None and sys.gettrace() is None
    assert lines_of(source, 100_000)[0] is None


@pytest.mark.parametrize(
    ("choice", "is_named"),
    [
        ("impl = other if not np else abs", True),
        ("run.impl = other", True),
        ("print(other(1))", True),
        ("other(1)", True),
        ("import functools; unused = functools.partial(other, 1)", True),
        ("TABLE = {}; TABLE.setdefault('cuda', other)", True),
        ("TABLE = other(1)", False),
        ("def describe(): return other(1)", False),
        ("def outer(x): return other(x)\ncompiled = np.vectorize(outer)", False),
        ("impl = {0: abs, 1: other}[0]", True),
        ("if not np: impl = other", True),
        ("compiled = np.vectorize(other)", False),
        ("if __name__ == '__main__': impl = other", True),
        ("def test_it(): return [other]", True),
    ],
)
def test_a_function_counts_unless_it_runs_where_no_trace_is(choice, is_named):
    source = f"def other(x):\n    return -x\ndef run(x):\n    return x\n{choice}"
    assert lines_of(source, 1)[1] == {"ran": [5], "not_run": [3] * is_named}


def test_a_function_of_one_line_counts_too():
    source = "def one(): return 1\ndef two(): return 2\ndef run(at): return [one, two][at]()"
    assert lines_of(source, 1)[1] == {"ran": [3, 4], "not_run": [2]}


def test_a_function_that_a_branch_did_not_define_counts():
    source = """
        if not np:
            def run(x):
                return -x
        else:
            def run(x):
                return x
    """
    assert lines_of(source, 1)[1] == {"ran": [7], "not_run": [4]}


def test_unused_and_replaced_functions_count():
    source = """
        def impl(x):
            return -x
        def impl(x):
            return x
        class Mine:
            def floor(self): return 0
            def describe(self): return ""
        def test_it(): return impl(1)
        def run(x):
            return impl(x)
    """
    assert lines_of(source, 1)[1] == {"ran": [5, 11], "not_run": [3, 7]}


def test_a_lambda_counts_in_a_table_or_under_an_unused_name():
    source = """
        TABLE = {
            0: lambda x: x,
            1: lambda x: -x,
        }
        forgotten = lambda x: x
        reference = lambda x: x
        @np.errstate(call=reference)
        def run(x): return TABLE[x](x)
    """
    assert lines_of(source, 0)[1] == {"ran": [3, 9], "not_run": [4, 6]}


def test_a_branch_of_the_constructor_counts():
    source = """
        class Mine:
            def __init__(self, fast=""):
                self.add = np.add
                if fast:
                    self.add = np.subtract
            def prepare(self, node):
                return lambda inputs, outputs: self.add(*inputs, out=outputs[0])
    """
    write(".", source)
    assert unchecked("mine.py:Mine", "--mode=plain") == ["line 6 of mine.py, which no case reached"]


@pytest.mark.parametrize(
    ("uses", "not_run"),
    [("Base(), Fast()", [5]), ("Base(), 0", [5]), ("Base(), np and 1 or np.compile(Fast())", [])],
)
def test_the_method_of_a_class_that_was_passed_over_counts(uses, not_run):
    source = f"""
        class Base:
            def __call__(self, x): return x
        class Fast(Base):
            def __call__(self, x): return -x
        def run(x): return ({uses})[0](x)
    """
    assert lines_of(source, 1)[1] == {"ran": [3, 6], "not_run": not_run}


def test_a_branch_that_may_return_before_it_raises_counts():
    source = """
        def run(x):
            if x < 0:
                if x == -1:
                    return 0
                raise ValueError
            return x
    """
    assert lines_of(source, 1)[1] == {"ran": [3, 7], "not_run": [4, 5]}


def test_lines_that_python_compiles_away_count():
    source = """
        @tvcheck.kernel("abs")
        def run(x):
            if False and x:
                x = -x
            return x
            return x + 1
    """
    assert lines_of(source, 1)[1] == {"ran": [4, 6], "not_run": [5, 7]}


def test_a_line_that_always_raises_has_not_run():
    source = """
        def run(x):
            try:
                return 1 // x
            except ZeroDivisionError:
                return 0
    """
    assert lines_of(source, 0)[1] == {"ran": [6], "not_run": [4]}
    assert lines_of(source, 1)[1] == {"ran": [4], "not_run": [6]}


def test_an_import_that_failed_is_named():
    write(
        ".",
        "try: import fast\nexcept ImportError: pass\n@tvcheck.kernel\ndef add(a, b): return a + b",
    )
    assert unchecked(*OPTIONS) == ["any code that needs fast, which was not imported"]


def test_code_that_is_too_deep_to_read_is_not_blamed():
    write(".", "@tvcheck.kernel\ndef add(a, b): return a + b" + " + 0" * 2000)
    assert tvcheck(*OPTIONS).exit_code == 0
