"""The verdict names what a user might take to be covered, and is not."""

import shutil
import subprocess
import time
from pathlib import Path

import pytest

from building import build
from checking import backend_file, tvcheck
from decorated import write
from planted import reasons, verdict
from tiny_suites import ADD, ADD_FLOAT, ADD_ROW, CLAMP_WIDE, binary, write_suite
from tvcheck.harness.quoted_operators import idle_operators
from tvcore.suite.reader import Suite

PLAIN = "--mode=plain"
NOT_IMPORTED = "which no file imports at its top"
RIGHT = "@tvcheck.kernel\ndef add(a, b{}):\n    return {}\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_suite(Path("vectors"), [ADD, ADD_ROW])


def unchecked(*arguments):
    found = verdict(*arguments)["verdict"]
    assert found["word"] == "PASS"
    return found["scope"]["unchecked"]


def test_parameters_that_never_vary_are_named_in_every_report_and_after_a_merge():
    write(".", RIGHT.format(", fast=False, block=64, dtype=None", "a - b if fast else a + b"))
    gaps = ["add with another fast or block", "add with dtype=None"]
    assert unchecked("mine.py", PLAIN) == gaps
    assert all(gaps[0] in Path(name).read_text() for name in ("r.xml", "r.html"))
    for shard in "12":
        tvcheck("mine.py", PLAIN, f"--shard={shard}/2", f"--json={shard}.json")
    merged = tvcheck("--merge=1.json", "--merge=2.json").stdout
    assert merged.endswith(f"; not checked: {'; '.join(gaps)}\n")
    Path("mine.py").unlink()
    assert "the backend's files are not here" in unchecked("--merge=1.json", "--merge=2.json")[0]


def test_functions_that_did_not_run_are_named():
    write(".", RIGHT.format("", "a + b") + RIGHT.format("", "a").replace("add", "sub"), "both.py")
    write(".", "from both import add")
    assert unchecked("mine.py", PLAIN) == ["sub in both.py"]
    assert unchecked("both.py:add", PLAIN) == ["sub in both.py"]
    write(".", RIGHT.format("", "a + b") + "def silu(x): return x\ndef run(node, inputs): return 0")
    with Path("mine.py").open("a") as file:
        file.write("\ndef test_it(): silu(1)\nif __name__ == '__main__': run(1, 2)")
    assert unchecked("mine.py", PLAIN) == ["run, silu in mine.py, which never ran"]


def test_functions_that_are_imported_or_wrapped_and_never_called_are_named():
    write(".", "def right(a, b): return a + b\ndef other(a, b): return a - b", "kernels.py")
    source = "from kernels import right, other\n@np.vectorize\ndef sub(a, b):\n    return b\n"
    write(".", source + RIGHT.format("", "right(a, b)"))
    found = unchecked("mine.py", PLAIN)
    assert found == [
        f"{each}, which never ran" for each in ("other in kernels.py", "sub in mine.py")
    ]


def test_neither_an_attribute_nor_a_later_definition_of_its_name_hides_a_function():
    write(".", "def plus(a, b): return a - b", "kernels.py")
    source = "from kernels import plus\ndef plus(a, b): return a + b\n"
    write(".", source + "def maximum(a): return np.maximum\n" + RIGHT.format("", "plus(a, b)"))
    found = [each.partition(",")[0] for each in unchecked("mine.py", PLAIN)]
    assert found == ["plus in kernels.py", "maximum in mine.py"]


@pytest.mark.parametrize(
    "start",
    ["import kernels as k", "from kernels import old as old_add\nk = np; k.old = old_add"],
)
def test_a_wrapper_that_calls_an_old_kernel_leaves_the_new_one_named(start):
    write(".", "def old(a, b): return a + b\ndef add(a, b): return a - b", "kernels.py")
    write(".", f"{start}\n" + RIGHT.format("", "k.old(a, b)"))
    assert unchecked("mine.py", PLAIN) == ["add in kernels.py, which never ran"]


@pytest.mark.parametrize("later", ["from numpy import *", "from old import absolute"])
@pytest.mark.parametrize("home", ["kernels", "mine"])
def test_a_function_whose_name_a_later_import_takes_is_named(later, home):
    definition = "def absolute(a): return -a"
    write(".", definition, "kernels.py")
    write(".", "def absolute(a): return a", "old.py")
    first = definition if home == "mine" else "from kernels import absolute"
    write(".", f"{first}\n{later}\n" + RIGHT.format("", "a + b + 0 * absolute(a)"))
    assert unchecked("mine.py", PLAIN) == [f"absolute in {home}.py, which never ran"]


def test_a_tolerance_for_a_type_that_no_result_has_is_named():
    write(".", RIGHT.format("", "a + b"))
    Path("t.yaml").write_text("add: {int32: {ulp: 0}, float16: {ulp: 1}}\nsub: {int32: {ulp: 0}}")
    found = unchecked("mine.py", PLAIN, "--tolerances=t.yaml")
    assert found == ["the tolerance for add on float16, since no result has that type"]


def test_a_helper_that_only_a_third_file_hands_to_a_compiler_is_not_named():
    write(".", "def plus(a, b): return a + b\ndef inner(): return 0", "helpers.py")
    write(".", "from helpers import inner\ncompiled = np.vectorize(inner)", "other.py")
    write(".", "import helpers, other\n" + RIGHT.format("", "helpers.plus(a, b)"))
    assert unchecked("mine.py", PLAIN) == []


def test_kernels_that_only_a_test_imports_are_named():
    write(".", RIGHT.format("", "a").replace("add", "sub"), "later.py")
    write(".", RIGHT.format("", "a + b") + "def test_it():\n    from later import sub")
    assert unchecked("mine.py", PLAIN) == [f"the kernels in later, {NOT_IMPORTED}"]


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ('options.get("fast"), "wide" in options', 'unknown option "fsat"; did you mean "fast"?'),
        ("pass", "this backend has no options"),
        ('options["fsat"]', ""),
        ('options.get("fast"), dict(**options)', ""),
    ],
)
def test_an_option_that_the_code_cannot_read_is_refused(body, says):
    source = f"def run(node, inputs, **options):\n    {body}\n    return inputs[0] + inputs[1]"
    result = tvcheck("--backend", backend_file(Path(), source), PLAIN, "--option=fsat=1")
    assert result.exit_code == 2 * bool(says) and says in result.stderr


def test_a_method_that_overrides_nothing_is_named_though_only_its_base_runs():
    base = "class Base:\n    def prepare(self, node): return lambda i, o: np.add(*i, out=o[0])"
    write(".", base, "base.py")
    write(".", "from base import Base\nclass Fast(Base):\n    def add_kernal(self): return 0")
    assert unchecked("mine.py:Fast", PLAIN) == ["add_kernal in mine.py, which never ran"]


def test_a_packages_module_that_nothing_imports_is_named():
    Path("ops").mkdir()
    write("ops", RIGHT.format("", "a + b"), "__init__.py")
    write("ops", RIGHT.format("", "a").replace("add", "sub"), "new.py")
    write("ops", "", "helpers.py")
    write(".", "import ops")
    assert unchecked("mine.py", PLAIN) == [f"the kernels in ops.new, {NOT_IMPORTED}"]


def test_a_file_that_is_both_kernel_and_reference_is_named():
    backend = backend_file(Path(), "def own(x): return x\ndef run(_, inputs): return own(*inputs)")
    operands = "inputs: {x: 'T[3]'}\noutputs: {y: 'T[3]'}\naccuracy: exact"
    Path("own.yaml").write_text(f"op: own\nref: mine.py:own\ntypes: {{T: int8}}\n{operands}")
    build(Path("own"), "own.yaml")
    [gap] = unchecked("own", "--backend", backend, PLAIN)
    assert gap == "any code in mine.py that the kernel shares with the spec's reference"


def test_types_that_the_backends_code_declines_are_named():
    source = """
        def run(node, inputs):
            if node.inputs[0].type not in ("int32", "fp32"):
                raise NotImplementedError
            return inputs[0] + inputs[1]
    """
    write_suite(Path("both"), [ADD, ADD_FLOAT])
    options = "both", "--backend", backend_file(Path(), source), PLAIN
    assert unchecked(*options) == ["add on float32, which the backend declined"]


def test_other_cases_that_the_backends_code_declines_are_named():
    source = """
        def run(node, inputs):
            if inputs[0].ndim == 1:
                raise NotImplementedError
            return inputs[0] + inputs[1]
    """
    gaps = unchecked("--backend", backend_file(Path(), source), PLAIN)
    assert gaps == [f"{ADD_ROW.id}, which the backend declined"]


@pytest.mark.parametrize(("call", "gaps"), [("add", 0), ("np.add", 1)])
def test_a_decorated_function_beside_another_backend_is_named_unless_it_ran(call, gaps):
    write(".", RIGHT.format("", "a + b") + f"def run(node, inputs): return {call}(*inputs)")
    assert unchecked("mine.py:run", PLAIN) == ["add in mine.py, which never ran"] * gaps


def test_options_in_the_settings_apply_unless_they_are_for_another_backend():
    source = "def run(node, inputs, how='add'): return getattr(np, how)(*inputs)"
    write(".", source)
    Path("tvcheck.toml").write_text('option = ["how=subtract"]')
    assert tvcheck("mine.py:run", PLAIN).exit_code == 1
    Path("tvcheck.toml").write_text('backend = "other.py:run"\noption = ["how=subtract"]')
    gap = "the options in tvcheck.toml, which are for another backend"
    assert unchecked("mine.py:run", PLAIN) == [gap]


def test_an_operator_that_the_code_names_and_the_suite_lacks_is_named():
    source = """
        def run(node, inputs):
            assert node.op in ("add", 'sub') and "no_such_operator" and "input1"
            assert {"tile": 16}["tile"]
            return inputs[0] + inputs[1]
    """
    options = "--backend", backend_file(Path(), source), PLAIN
    assert unchecked(*options) == ["sub, which the backend's code names and the suite lacks"]
    assert unchecked(*options, "--op=add") == []
    with Path("mine.py").open("a") as file:
        file.write('run.takes = ["add"]')
    assert unchecked(*options)[0].startswith("sub, which")


@pytest.mark.parametrize(
    ("file", "code", "slip"),
    [
        ("a.py", "{'add': np.add, 'subtract': np.subtract}", "subtract"),
        ("a.py", "node.op in ('add', 'SUB')", "SUB"),
        ("a.c", 'tv_is(node, "add") || tv_is(n, "Sub")', "Sub"),
        ("a.py", "{'op': 'add', 'types': ['int32']}, ('add', 'fast', 'slow'), ('add', 1), ()", ""),
    ],
)
def test_a_misspelt_operator_in_the_code_is_named(file, code, slip):
    Path(file).write_text(code)
    words = f'the code for "{slip}", since no operator has that name'
    assert list(idle_operators([Path(file)], Suite.open(Path("vectors")))) == [words] * bool(slip)


@pytest.mark.parametrize(
    ("least", "when", "is_named"),
    [(2, "when='a.size < 9'", True), (4, "when='a.size < 9'", False), (2, "", False)],
)
def test_a_fast_path_that_loses_most_cases_to_an_earlier_one_is_named(least, when, is_named):
    cases = [binary("add", str(n), {"ones": ([1] * n, [1] * n, [2] * n)}) for n in range(1, 6)]
    write_suite(Path("five"), cases)
    first = f'@tvcheck.kernel("add", when="a.size >= {least}")\ndef first(a, b): return a + b\n'
    write(".", first + RIGHT.format("", "a + b").replace("kernel", f"kernel({when})"))
    gaps = unchecked("five", "--backend=mine.py", PLAIN)
    words = "add on 4 of its 5 add cases, which an earlier kernel takes"
    assert [gap[-len(words) :] for gap in gaps] == [words] * is_named


def test_a_stated_case_that_no_kernel_takes_is_named():
    write(".", '@tvcheck.kernel(types="int32", when="x.size < 50")\ndef abs(x): return np.abs(x)')
    Path("specs").mkdir()
    Path("specs/own.yaml").write_text("extends: abs\ncases: [{shape: [7, 7]}, {shape: [7, 9]}]")
    [gap] = unchecked("mine.py", "--tier=smoke", PLAIN)
    assert gap == "the case abs/int32/shape=7x9 (turned away by when: input1.size < 50)"


@pytest.mark.parametrize(
    ("spec", "subject"), [("ceil\ncases: [{}]", "ceil"), ("softmax\ncases: [{C: 9}]", "a graph")]
)
def test_shapes_that_are_for_something_else_are_named(spec, subject):
    write(".", '@tvcheck.kernel(types="int32")\ndef abs(x): return np.abs(x)')
    Path("specs").mkdir()
    Path("specs/own.yaml").write_text(f"extends: {spec}")
    gaps = [f"specs/own.yaml, whose cases are for {subject}"]
    assert unchecked("mine.py", "--tier=smoke", PLAIN) == gaps
    assert unchecked("mine.py", "--tier=smoke", PLAIN, "--op=abs") == []


@pytest.mark.parametrize("name", ["abs", "own"])
def test_a_suite_of_own_shapes_alone_names_the_built_in_cases(name):
    write(".", "@tvcheck.kernel\ndef abs(x): return np.abs(x)")
    Path("specs").mkdir()
    Path(f"specs/{name}.yaml").write_text("extends: abs\ncases: [{shape: [64]}]")
    build(Path("alone"), "specs", "--tier=smoke")
    build(Path("both"), "--op=abs", "--tier=smoke")
    gap = "the built-in cases of abs, which the suite lacks"
    assert unchecked("alone", "--backend=mine.py", PLAIN) == [gap]
    assert unchecked("both", "--backend=mine.py", PLAIN) == []


def test_shapes_that_extend_nothing_are_named():
    write(".", '@tvcheck.kernel(types="int32")\ndef abs(x): return np.abs(x)')
    Path("specs").mkdir()
    Path("specs/abs.yaml").write_text("cases: [{shape: [7, 7]}]")
    gap = "specs/abs.yaml, which is not among the suite's specs"
    assert unchecked("mine.py", "--tier=smoke", PLAIN) == [gap]


def test_a_shape_with_no_axis_reaches_a_kernel_for_rows():
    kernel = "def reduce_max(x): return x[..., :700].max(-1, keepdims=True)"
    write(".", f'@tvcheck.kernel(types="int8", when="x.size == 1500")\n{kernel}')
    Path("own.yaml").write_text("extends: reduce_max\ncases: [{T: int8, shape: [2, 750]}]")
    build(Path("own"), "own.yaml")
    found = verdict("own", "--backend=mine.py", PLAIN)
    statuses = {"axis=1" in each["id"]: each["status"] for each in found["results"]}
    assert statuses == {False: "unsupported", True: "fail"}


def test_a_few_operators_that_the_backend_declines_are_named():
    source = """
        def run(node, inputs):
            if node.op not in ("add", "clip"):
                raise NotImplementedError
            return inputs[0] + inputs[1]
    """
    write_suite(Path("both"), [ADD, CLAMP_WIDE])
    options = "both", "--backend", backend_file(Path(), source), PLAIN
    slip = 'the code for "clip", since no operator has that name'
    assert unchecked(*options) == [slip, "clamp, which the backend declined"]


def test_the_last_line_says_that_a_built_in_backend_ran_and_not_the_users():
    assert "on the built-in backend cpu" in tvcheck("--backend=cpu", PLAIN).stdout.splitlines()[-1]


def test_a_runner_that_may_hold_old_code_says_so_and_one_that_does_fails(monkeypatch):
    def link(*files):
        subprocess.run(["cc", "-pthread", *files, "src/tvrunner.c", "-obuild/runner"], check=True)

    tvcheck("--init", "c", "src")
    Path("build").mkdir()
    Path("deploy").mkdir()
    subprocess.run(["cc", "-c", "src/backend.c", "-obuild/backend.o"], check=True)
    subprocess.run(["ar", "rc", "build/libold.a", "build/backend.o"], check=True)
    link("build/backend.o")
    built = "--backend=exec:build/runner", PLAIN
    assert unchecked(*built) == []
    time.sleep(1.1)
    Path("src/tvrunner.h").rename("elsewhere").rename("src/tvrunner.h")
    assert unchecked(*built) == ["src/tvrunner.h, if it was put there after build/runner was built"]
    with Path("src/backend.c").open("a") as file:
        file.write('const char *later = "sub";\n')
    shutil.copy("build/runner", "deploy/v2")
    lacking, copied = unchecked("--backend=exec:deploy/v2", PLAIN)
    assert lacking.startswith("sub, which the backend's code names")
    assert copied == "the last edit of src/backend.c, if deploy/v2 was made from build/runner"
    with monkeypatch.context() as patch:
        patch.chdir("build")  # Nothing marks the folder above as a project.
        assert "backend.c has changed" in reasons("../vectors", "--backend=exec:./runner", PLAIN)
    link("build/backend.o")
    assert unchecked(*built)[1].endswith("was made from build/backend.o")
    shutil.rmtree("deploy")
    Path("src/tvrunner.h").touch()
    link("build/backend.o")
    assert unchecked(*built)[1].startswith("the last edit of src/tvrunner.h, if")
    Path("build/backend.o").unlink()
    assert unchecked(*built)[1].endswith("was made from build/libold.a")


def test_a_failure_that_no_result_explains_is_on_the_last_line():
    write(".", RIGHT.format("", "a + b") + RIGHT.format("", "a").replace("add", "sub"))
    line = tvcheck("mine.py", PLAIN).stdout.splitlines()[-1]
    assert line.startswith("FAIL: 2 pass, but mine.py:5: sub never runs")


def test_a_tolerance_for_no_operator_is_named_and_an_edited_one_fails_a_merge():
    write(".", RIGHT.format("", "a + b"))
    Path("t.yaml").write_text("ad: {ulp: 0}\nsub: {ulp: 0}")
    options = "mine.py", PLAIN, "--tolerances=t.yaml"
    assert unchecked(*options) == ["the tolerance for ad, which is no operator here"]
    tvcheck(*options, "--json=1.json")
    Path("t.yaml").write_text("# A comment\nad: {ulp: 0.0}\nsub: {ulp: 0}")
    assert reasons("--merge=1.json") == ""
    Path("t.yaml").write_text("add: {ulp: 0}")
    assert reasons("--merge=1.json").startswith("t.yaml has changed since the shards ran")


@pytest.mark.parametrize(
    ("methods", "is_refused"),
    [("prepair", True), ("Prepare", True), ("run", True), ("run __init__", False), ("pre", False)],
)
def test_a_subclass_may_not_pass_on_its_bases_kernels_by_a_slip(methods, is_refused):
    body = "".join(f"    def {name}(self): super().__init__()\n" for name in methods.split())
    source = f"from tvcheck.backends.cpu import Cpu\nclass Mine(Cpu):\n{body}"
    result = tvcheck("--backend", backend_file(Path(), source, "Mine"), PLAIN)
    assert (result.exit_code, "never called" in result.stderr) == (2 * is_refused, is_refused)


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("--merge vectors/manifest.json vectors/manifest.json", "repeat --merge"),
        ("--backend=cpu --op add sub", "write --op add,sub"),
        ("--backend=cpu --html --json", "--html needs a file's name"),
        ("vectors mine.py", "write --backend before the file"),
        ("exec:./runner", "write --backend before it"),
    ],
)
def test_a_word_that_is_taken_for_a_path_gets_its_own_remedy(words, remedy):
    assert remedy in tvcheck(*words.split()).stderr
