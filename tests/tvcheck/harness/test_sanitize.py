import pytest

from checking import backend_file, reported, tvcheck
from tiny_suites import ADD, ADD_ROW, GREATER, write_suite
from tvcheck.harness.sanitizer import first_finding

# Neither fault changes a result, so only the sanitizer can see them.
PLANTED = """
    from tvcheck.backends.opencl import OpenCL

    class Planted(OpenCL):
        def build(self, source):
            line = "int result = a + b;"
            assert line in source
            return super().build(source.replace(line, line + "\\n" + {!r}))
"""
READ = "volatile int past = input1[input1_rows.offset + count];"
RACE = "local int shared; *(volatile local int *) &shared = i;"


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return write_suite(tmp_path_factory.mktemp("suite"), [ADD, ADD_ROW, GREATER])


@pytest.mark.tools
def test_opencl_is_clean_and_threads_are_left_out(suite, tmp_path):
    result, report = reported(tmp_path, suite, "--backend", "opencl", "--sanitize")
    assert result.exit_code == 0 and "Oclgrind" in report["backend"]["description"]
    assert list(report["modes_left_out"]) == ["views", "concurrent"]  # The first is not promised.


@pytest.mark.tools
@pytest.mark.parametrize(("line", "finding"), [(READ, "Invalid read of size 4"), (RACE, "race")])
def test_a_finding_fails_its_own_case_and_quotes_the_line(line, finding, suite, tmp_path):
    backend = backend_file(tmp_path, PLANTED.format(line), "Planted")
    options = "--sanitize", "--mode", "plain,repeat"
    result, report = reported(tmp_path, suite, "--backend", backend, *options)
    assert [each["status"] for each in report["results"]] == ["fail"] * 4 + ["pass"] * 2
    for each in report["results"][:4]:
        assert finding in each["message"] and line in each["message"]
    assert line in result.stdout and "--sanitize -k" in result.stdout


@pytest.mark.tools
def test_a_backend_without_opencl_is_refused(suite):
    result = tvcheck(suite, "--backend", "cpu", "--sanitize")
    assert result.exit_code == 2 and "would check nothing" in result.output


def test_without_oclgrind_the_install_command_is_given(suite, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = tvcheck(suite, "--backend", "opencl", "--sanitize")
    assert result.exit_code == 2 and "apt-get install oclgrind" in result.output


def test_a_backends_own_print_is_no_finding():
    assert first_finding("debug:\n\tvalue 3\n") is None
