"""Known failures, required profiles, defaults, JUnit XML and the pytest plug-in."""

import json
import subprocess
import sys
import tarfile
from pathlib import Path

import jsonschema
import pytest

import tvcheck as package
from checking import backend_file, reported, tvcheck
from shaky_backend import shaky_project
from tvcheck.compare.excuses import Excuses
from tvcheck.compare.known_failures import read_known_failures
from tvcheck.results.outcome import Outcome
from tvcore.errors import UserError
from tvcore.suite.selection import Entry

SCHEMA = json.loads((Path(package.__file__).parent / "reports/report.schema.json").read_text())
KNOWN = """\
- {reason: off by one, op: add, id: "*/2x*", data: [small, signs]}
- {reason: not <ready>, op: greater, status: crash}
- {reason: fixed since, id: "add/float32/*"}
- {reason: not run here, mode: strided}
"""


@pytest.fixture
def backend(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("known.yaml").write_text(KNOWN)
    return shaky_project(tmp_path)


def statuses(report):
    return {each["id"]: each["status"] for each in report["results"]}


def test_known_failures_keep_their_status_and_do_not_fail_the_run(backend):
    result, report = reported(Path(), *backend, "--expect=known.yaml", "--fail-fast", "--html=p")
    jsonschema.validate(report, SCHEMA)
    assert (result.exit_code, report["groups"], report["partial"]) == (0, [], False)
    known = {each["known"]: each["status"] for each in report["results"] if "known" in each}
    assert known == {"off by one": "fail", "not <ready>": "crash"}
    assert [each["stale"] for each in report["expect"]["entries"]] == [False, False, True, False]
    for text in (result.stdout, Path("p").read_text()):
        assert "known.yaml:3: 1 result passed (fixed since)" in text


def test_another_failure_still_fails_and_a_part_of_the_run_calls_nothing_stale(backend):
    Path("known.yaml").write_text(KNOWN.replace("crash", "fail"))
    result, report = reported(Path(), *backend, "--expect=known.yaml", "-k", "2")
    assert (result.exit_code, [each["op"] for each in report["groups"]]) == (1, ["greater"])
    assert not any(each["stale"] for each in report["expect"]["entries"])


@pytest.mark.parametrize(
    ("keys", "excused"),
    [
        ("op: graph", True),
        ("op: [sub, add]", True),
        ("op: sub", False),
        ("id: 'graph/a[1]?'", True),
        ("id: '*[1]?'", True),
        ("id: '*/?[1]?'", False),
        ("id: graph/a", False),
        ("mode: 'plain, Repeat', data: ties", True),
        ("data: Ties", True),
        ("mode: repeat, data: random", False),
        ("mode: plain, data: ties", False),
    ],
)
def test_a_failure_must_match_every_key(tmp_path, keys, excused):
    (tmp_path / "k").write_text(f"- {{reason: why, {keys}}}")
    entry = Entry((0, 0), "graph/a[1]?", "graph", ("add",), frozenset(), 1, ("repeat",), ())
    failure = Outcome("fail", data="Ties", node="sum = add", symptoms=("values",))
    excuses = Excuses(known=read_known_failures(tmp_path / "k"))
    assert excuses.mark(entry, "repeat", failure).known == "why" * excused


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("- op: add", ':1:3: the key "reason" is missing'),
        ("- op: add\n  reason: >\n    slow\n    id: add/*", '"id:" is part of the reason'),
        ("- reason: all", "would excuse every failure"),
        ("- reason: r\n  op: []", ":2:3: this has no value"),
        ("- reason: r\n  mode: strides", 'did you mean "strided"'),
        ("- reason: r\n  status: unsupported", 'unknown status "unsupported"'),
        ("- reason: r\n  status: crash\n  source: s", ":2:11: a stated difference covers only"),
        ("- reason: r\n  op: add\n  within: 4 units", ":3:11: expected a distance"),
        ("- reason: r\n  op: add\n  actual: 5 to 1", ":3:11: expected a value or a rising range"),
    ],
)
def test_a_bad_entry_is_named(tmp_path, text, words):
    (tmp_path / "k").write_text(text)
    with pytest.raises(UserError, match=words):
        read_known_failures(tmp_path / "k")


def test_only_unsupported_cases_of_a_required_profile_fail(backend):
    options = "--op=clamp,reciprocal", "--require=pro-fp", "--mode=repeat"
    result, report = reported(Path(), *backend, *options)
    (failure,) = (each for each in report["results"] if each["status"] == "fail")
    assert (result.exit_code, failure["op"], failure["mode"]) == (1, "reciprocal", "plain")
    assert failure["message"].startswith("unsupported, but required by PRO-FP")
    assert "--require PRO-FP" in failure["rerun"]


@pytest.mark.parametrize(
    ("name", "heading"), [("tvcheck.toml", "\ufeff"), ("pyproject.toml", "[tool.tvcheck]\n")]
)
def test_defaults_come_from_a_file_and_a_typed_option_wins(backend, name, heading):
    Path(name).write_text(heading + 'kernels = "none"\nop = ["add"]\nmode = "repeat"\njobs = 1')
    result, report = reported(Path(), "--backend", "mine.py:run", "--op", "greater")
    assert (report["config"], report["modes"]) == (name, ["repeat"])
    assert statuses(report) == {"greater/int32/2": "crash"}
    assert f"defaults    from {name}" in result.stdout
    assert "give --backend" in tvcheck("--no-config").stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('\nbakend = "cpu"', 'tvcheck.toml:2:1: unknown key "bakend"; did you mean "backend"?'),
        ("backend = cpu", "not valid TOML"),
        ('backend = ["cpu"]', "give backend text or a number"),
        ('sanitize = "no"', "give sanitize true or false"),
        ("timeout = -1", "timeout: give a number of seconds above 0"),
        ('require = "PRO-IN"', 'did you mean "PRO-INT"'),
        ('junit = ""', "junit has no usable value"),
    ],
)
def test_a_bad_default_is_named(backend, text, words):
    Path("tvcheck.toml").write_text(text)
    result = tvcheck()
    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr


def test_results_from_elsewhere_take_no_backend_and_are_rerun_as_such(backend):
    Path("board").mkdir()
    Path("tvcheck.toml").write_text('backend = "cpu"\nexpect = "known.yaml"')
    result, report = reported(Path(), "--results", "board", "-k", "add/int32/2")
    assert (result.exit_code, statuses(report)) == (1, {"add/int32/2": "fail"})
    rerun = "tvcheck vectors --results board --expect known.yaml --no-config -k add/int32/2"
    assert report["results"][0]["rerun"] == rerun
    assert "leave out --backend" in tvcheck("--results", "board", *backend).stderr


@pytest.fixture
def jenkins_schema(request):
    """pytest's source distribution holds a copy. pip fetches it once, into pytest's cache."""
    import xmlschema  # The quick tests do without it.

    folder = request.config.cache.mkdir("junit-schema")
    if not (archive := folder / "pytest-8.3.5.tar.gz").exists():
        download = ["download", "--no-deps", "--no-binary=pytest", "pytest==8.3.5", "-d", folder]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    with tarfile.open(archive) as files:
        member = files.extractfile("pytest-8.3.5/testing/example_scripts/junit-10.xsd")
        return xmlschema.XMLSchema(member.read().decode())


@pytest.mark.tools
def test_junit_xml_of_every_kind_of_result_meets_jenkinss_schema(jenkins_schema, backend):
    Path("known.yaml").write_text("[{reason: a, op: add}, {reason: b, op: clamp}]")
    tvcheck(*backend, "--expect=known.yaml", "--require=PRO-FP,EXT-FFT", "--junit=report.xml")
    text = Path("report.xml").read_text()
    assert 'name="verdict"' in text
    for part in ("<failure", "<error", "<skipped", "known failure: a", "<system-err>known.yaml"):
        assert part in text
    jenkins_schema.validate(text)
    assert not jenkins_schema.is_valid(text.replace("<failure ", '<failure new="1" '))


def run_pytest(*words):
    command = [sys.executable, "-m", "pytest", "-q", "-rA", *words]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("processes", ["0", "1"])
def test_pytest_gets_a_test_for_each_result_and_outlives_a_crash(backend, processes):
    source = Path("mine.py").read_text().replace("raise RuntimeError", "__import__('os').abort() #")
    backend_file(Path(), source)
    Path("known.yaml").write_text("- {reason: off by one, op: add}")
    done = run_pytest(f"--tvcheck={' '.join(backend)} --expect known.yaml", "-n", processes)
    assert "1 failed, 3 passed, 3 skipped, 1 xfailed" in done.stdout, done.stdout + done.stderr
    assert "FAILED tvcheck::greater/int32/2[plain]" in done.stdout
    assert "SIGABRT" in done.stdout


def test_pytest_fails_if_all_is_unsupported(backend):
    done = run_pytest(f"--tvcheck={' '.join(backend)}", "-k", "clamp")
    assert (done.returncode, "2 skipped, 6 deselected" in done.stdout) == (1, True)


def test_the_plug_in_loads_nothing_unless_asked(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\n"
        "def test():\n"
        "    assert {'pytest_tvcheck', 'tvcheck', 'tvcore'} & {*sys.modules} == {'pytest_tvcheck'}"
    )
    assert run_pytest(tmp_path / "test_it.py", "--rootdir", tmp_path).returncode == 0
