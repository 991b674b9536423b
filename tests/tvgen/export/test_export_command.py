import sys
from dataclasses import replace
from pathlib import Path

import pytest

from exports import export, exported, reasons
from tiny_suites import ADD, write_suite
from tvgen.export import as_npy


@pytest.fixture
def suite(tmp_path):
    return write_suite(tmp_path / "suite")


def contents(folder):
    return {
        each.relative_to(folder): each.read_bytes() for each in folder.rglob("*") if each.is_file()
    }


def test_what_is_left_out_is_counted_on_the_terminal_and_named_in_the_index(suite, tmp_path):
    output = export(suite, "c", tmp_path / "out").output
    assert "15 tests from 8 of 12 cases, as c" in output
    assert "6  the C program runs single nodes" in output
    index = exported(suite, "c", tmp_path / "out")
    assert sorted(reasons(index).values()) == [1, 6]
    named = [test for each in index["left_out"] for test in each["tests"]]
    assert {"id": "graph/loop", "data": "never"} in named


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        (["--op", "greater,reciprocal"], {"greater/int32/2", "reciprocal/float32/2"}),
        (["--op", "while_loop"], {"graph/loop"}),
        (["-k", "add/int32/2"], {"add/int32/2"}),
        (["-k", "max=3"], {"clamp/int8/min=-2,max=3"}),
        (["--profile", "pro-fp"], {"add/float32/3", "reciprocal/float32/2"}),
    ],
)
def test_options_select_cases(suite, tmp_path, options, ids):
    index = exported(suite, "npy", tmp_path / "out", *options)
    assert {test["id"] for test in index["tests"]} == ids


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--op", "ad"], 'did you mean "add"'),
        (["-k", "nothing"], 'no id holds "nothing"'),
        (["--op", "graph"], "can express none of these cases"),
    ],
)
def test_an_empty_export_is_refused_and_leaves_no_folder(suite, tmp_path, options, complaint):
    result = export(suite, "c", tmp_path / "out", *options)
    assert (result.exit_code, (tmp_path / "out").exists()) == (2, False)
    assert complaint in result.output


def test_an_export_replaces_an_earlier_one_whole(suite, tmp_path):
    exported(suite, "npy", tmp_path / "out")
    exported(suite, "c", tmp_path / "out")
    exported(suite, "c", tmp_path / "fresh")
    assert contents(tmp_path / "out") == contents(tmp_path / "fresh")


def test_other_folders_and_files_are_left_alone(suite, tmp_path):
    before = contents(tmp_path)
    for target in (suite, suite / "manifest.json", tmp_path):
        assert export(suite, "npy", target).exit_code == 2
    assert contents(tmp_path) == before


def test_an_export_that_holds_a_users_results_is_left_alone(suite, tmp_path):
    out = tmp_path / "out"
    result = out / exported(suite, "npy", out)["tests"][0]["path"] / "output_0.npy"
    result.write_bytes(b"a night's work")
    refusal = export(suite, "npy", out)
    assert (refusal.exit_code, result.read_bytes()) == (2, b"a night's work")
    assert "output_0.npy" in refusal.output


def test_a_full_disk_leaves_the_earlier_export_whole(suite, tmp_path, monkeypatch):
    exported(suite, "c", tmp_path / "out")
    before = contents(tmp_path / "out")

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(as_npy, "write_json", full)
    result = export(suite, "npy", tmp_path / "out")
    assert (result.exit_code, contents(tmp_path / "out")) == (2, before)


@pytest.mark.parametrize("step", [2, 9])
def test_an_interrupt_during_the_swap_restores_the_earlier_export(
    suite, tmp_path, monkeypatch, step
):
    exported(suite, "c", tmp_path / "out")
    before, rename, calls = contents(tmp_path / "out"), Path.rename, []

    def interrupted(source, target):
        calls.append(rename(source, target))
        if len(calls) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    assert export(suite, "npy", tmp_path / "out").exit_code == 130
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("format", ["npy", "onnx", pytest.param("tosa", marks=pytest.mark.tools)])
def test_any_ids_get_distinct_paths_inside_the_folder(tmp_path, format):
    ids = ["../../up", "add/N=-1", "add/N=1", "add/n=1", "x" * 400, "x" * 401, "", "é\n"]
    data = tuple(replace(each, name="../..") for each in ADD.data)
    suite = write_suite(tmp_path / "suite", [replace(ADD, id=id, data=data) for id in ids])
    out = tmp_path / "deep" / "out"
    tests = exported(suite, format, out)["tests"]
    assert [test["id"] for test in tests[::2]] == ids
    assert len({test["path"].lower() for test in tests}) == 2 * len(ids)
    assert all((out / test["path"]).resolve(strict=True).is_relative_to(out) for test in tests)
    assert {each.name for each in (*tmp_path.iterdir(), *out.parent.iterdir())} == {
        "suite",
        "deep",
        "out",
    }


def test_a_missing_extra_names_its_install_command(suite, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "tvgen.export.as_onnx", raising=False)
    monkeypatch.setitem(sys.modules, "onnx", None)
    result = export(suite, "onnx", tmp_path / "out")
    assert result.exit_code == 2
    assert 'pip install ".[onnx]"' in result.output
