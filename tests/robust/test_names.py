"""No name in a spec or a suite reaches outside the folder that a command is given."""

import json
from dataclasses import replace

import numpy as np
import pytest

from building import DOUBLING, tvgen, write_spec
from checking import backend_file, reported, tvcheck
from tiny_suites import ADD_ROW, write_suite
from tvcore.suite.reader import manifest_digest

UP = "../../out"
WRONG = """
    class Mine:
        def prepare(self, node):
            return lambda inputs, outputs: None

        def attachments(self, node):
            return {node.inputs[0].name: "text", node.inputs[1].name: "text"}
"""


@pytest.fixture
def place(tmp_path):
    """An output folder, deep enough that whatever leaves it is still seen."""
    folder = tmp_path / "watched" / "a" / "b" / "c" / "d" / "given"
    folder.parent.mkdir(parents=True)
    yield folder
    for path in (tmp_path / "watched").rglob("*"):
        assert path.is_relative_to(folder) or folder.is_relative_to(path)


@pytest.fixture
def suite(tmp_path):
    """Its ids, data sets and operands are named as paths."""

    def named(name):
        node = ADD_ROW.subject
        inputs = replace(node.inputs[0], name=name), replace(node.inputs[1], name=f"{name}/..")
        node = replace(node, inputs=inputs, outputs=(replace(node.outputs[0], name=f"{name}2"),))
        data = ADD_ROW.data[0]
        data = replace(data, name=name, outputs=(replace(data.outputs[0], name=f"{name}2"),))
        return replace(ADD_ROW, id=name, subject=node, data=(data,))

    names = UP, "..", str(tmp_path / "watched" / "absolute"), "x" * 300
    return write_suite(tmp_path / "suite", list(map(named, names)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("op: add", "op: {}\nref: mine.py:reference"),
        ("op: add", "graph: {}\nsteps: []"),
        ("input1: T[N]", "{}: T[N]"),
        ("accuracy", "data:\n  - {}: {{input1: 1}}\naccuracy"),
        ("accuracy", "rules:\n  {}: N > 0\naccuracy"),
    ],
)
@pytest.mark.parametrize("command", [["build"], ["shrink", "--backend=cpu", "add"]])
def test_a_spec_cannot_name_anything_as_a_path(tmp_path, place, command, old, new):
    (tmp_path / "mine.py").write_text("reference = min")
    text = DOUBLING.replace(old, new.format(UP))
    spec = write_spec(tmp_path, text.replace("accuracy: exact", "") if "graph" in new else text)
    result = tvgen(*command, spec, "-o", place)
    assert (result.exit_code, f'"{UP}" cannot be a name' in result.stderr) == (2, True)


def test_a_value_that_puts_a_path_in_an_id_is_built_and_shrunk_inside(tmp_path, place):
    spec = write_spec(tmp_path, DOUBLING.replace("[2, 3]", f"[2]\n  where: [[\"'/{UP}'\"]]"))
    assert tvgen("build", spec, "-o", place / "suite").exit_code == 0
    backend = "--backend", backend_file(tmp_path, WRONG, "Mine"), "--mode=plain"
    result = tvgen("shrink", f"add/int32/N=2,where=/{UP}", spec, *backend, "-o", place / "less")
    assert result.exit_code == 0


@pytest.mark.parametrize(
    "format", ["npy", "c", pytest.param("tosa", marks=pytest.mark.tools), "onnx"]
)
def test_an_export_stays_inside(suite, place, format):
    assert tvgen("export", suite, "--format", format, "-o", place).exit_code == 0
    assert len(json.loads((place / "export.json").read_text())["tests"]) == 4


def test_dumps_and_reproducers_stay_inside(suite, place, tmp_path):
    folders = "--dump-intermediates", place / "dump", "--repro", place / "repro"
    backend = "--backend", backend_file(tmp_path, WRONG, "Mine"), "--mode=plain"
    assert tvcheck(suite, *backend, *folders).exit_code == 1
    assert len(list(place.glob("dump/*/plain/*/*.computed.npy"))) == 4
    assert len(list(place.glob("repro/*/backend/*"))) == 2


def test_results_are_read_from_inside(suite, place, tmp_path):
    tvgen("export", suite, "--format=npy", "-o", place)
    for test in json.loads((place / "export.json").read_text())["tests"]:
        np.save(place / test["path"] / "output_0.npy", np.array([4, 6], np.int32))
    assert reported(tmp_path, suite, "--results", place)[1]["summary"]["pass"] == 4


def test_a_suite_cannot_name_an_operator_as_a_path(suite, place):
    manifest = json.loads((suite / "manifest.json").read_text())
    manifest["parts"][0]["op"] = UP
    manifest["digest"] = manifest_digest(manifest)
    (suite / "manifest.json").write_text(json.dumps(manifest))
    result = tvgen("export", suite, "--format=c", "-o", place)
    assert (result.exit_code, "damaged manifest" in result.stderr) == (2, True)
