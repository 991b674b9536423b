import sys
from pathlib import Path

import onnx
import pytest

from building import build, cases_of, files_of, tvgen
from checking import tvcheck
from tvgen.importing import output

PACK = Path(__file__).parents[3] / "packs" / "real_shapes"


@pytest.fixture
def model(onnx_file):
    return onnx_file("float[3] x", "y = Exp(x)")


@pytest.fixture
def refused(tmp_path):
    def run(*words):
        result = tvgen("import", *words, "-o", tmp_path / "out")
        assert result.exit_code == 2, result.output
        assert not (tmp_path / "out").exists()
        return result.output

    return run


def test_the_folder_is_named_after_the_model(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert tvgen("import", model).output.endswith("next  tvgen build tiny_specs\n")
    assert {*map(str, files_of(tmp_path / "tiny_specs"))} == {"exp.yaml", "report.txt"}


def test_a_folder_with_files_is_left_alone(model, imported):
    folder = imported(model).folder
    (folder / "exp.yaml").write_text("edited")
    before = files_of(folder)
    for taken in (folder, folder / "exp.yaml"):
        result = tvgen("import", model, "-o", taken)
        assert (result.exit_code, "left alone" in result.output) == (2, True)
    assert files_of(folder) == before


def test_open_sizes_are_named_with_the_option_that_sets_them(onnx_file, refused, imported):
    model = onnx_file("float[batch,?] x", "y = Exp(x)")
    assert refused(model).endswith(
        "\n  batch: axis 0 of the input x\n  x:1: axis 1 of the input x\n"
        "set them with --dim batch=N --dim x:1=N\n"
    )
    assert 'did you mean "batch"?' in refused(model, "--dim", "bacth=1")
    assert "as in batch=1" in refused(model, "--dim", "batch=-1")
    assert "two sizes" in refused(model, "--dim", "batch=1,batch=2")
    found = imported(model, "--dim", "batch=2", "--dim", "x:1=5")
    assert found.cases["exp"][0]["shape"] == [2, 5]
    report = (found.folder / "report.txt").read_text()
    assert report.startswith("tvgen import tiny.onnx --dim batch=2 --dim x:1=5\n")


def test_a_models_names_stay_text(onnx_file, imported, tmp_path):
    name = "../../up\nref: evil.py:run\r\u2028\x85\x1b[2J \u5c42"
    path = onnx_file("float[3] x", "y = Exp(x)  z = Tan(x)")
    proto = onnx.load(path)
    proto.graph.node[0].name = proto.graph.node[1].name = proto.graph.node[1].op_type = name
    onnx.save(proto, path := path.rename(path.with_name("a\nop: b.onnx")))
    found = imported(path)
    text = (found.folder / "exp.yaml").read_text()
    assert "../../up\\nref: evil.py:run\\r\\u2028\\x85\\x1b[2J \u5c42\n" in text
    assert len(text.splitlines()) == 5
    assert "\x1b" not in found.output + (found.folder / "report.txt").read_text()
    assert {each.name for each in tmp_path.rglob("*.*")} == {path.name, "exp.yaml", "report.txt"}
    assert tvgen("lint", found.folder).exit_code == 0


@pytest.mark.tools
def test_a_model_that_is_cut_short_is_refused(model, flat, refused):
    flat.node("EXP", [flat.input((3,))], flat.tensor((3,)))
    for path in (model, flat.save()):
        whole = path.read_bytes()
        for length in (0, 8, len(whole) // 3, len(whole) // 2):
            path.write_bytes(whole[:length])
            assert "or it is cut short" in refused(path)


@pytest.mark.parametrize(
    "name,content,words",
    [
        ("a.onnx", b"<html>Not Found</html>", "not an ONNX model"),
        pytest.param(
            "a.tflite", b"<html>Not Found</html>", "not a TFLite model", marks=pytest.mark.tools
        ),
        ("a.pt", b"PK\3\4", "give an .onnx, .tflite or .gguf file"),
        ("a.onnx", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_another_kind_of_file_is_refused(tmp_path, refused, name, content, words):
    (tmp_path / name).write_bytes(content)
    assert words in refused(tmp_path / name)


def test_a_model_that_gives_no_case_writes_nothing(onnx_file, refused):
    assert "1  Tan: no mapping" in refused(onnx_file("float[3] x", "y = Tan(x)"))


@pytest.mark.parametrize(
    "format,package,extra",
    [
        ("onnx", "onnx", "onnx"),
        ("tflite", "ai_edge_litert", "litert"),
        ("gguf", "gguf.constants", "gguf"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, refused, monkeypatch, format, package, extra):
    for name in [name for name in sys.modules if name.startswith("tvgen.importing.from_")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, package, None)
    (path := tmp_path / f"a.{format}").touch()
    assert f'pip install ".[{extra}]"' in refused(path)


def test_many_cases_are_parted_among_files(onnx_file, imported, monkeypatch):
    monkeypatch.setattr(output, "_FILE_CHARACTERS", 10)
    found = imported(onnx_file("float[3] x, float[4] v", "y = Exp(x)  z = Exp(v)"))
    assert found.cases.keys() == {"exp", "exp_2"}
    assert [case.subject.inputs[0].shape for case in found.built("exp")] == [(3,), (4,)]


@pytest.mark.slow
def test_the_pack_has_no_problems():
    assert tvgen("lint", PACK, "-j", 1).output.endswith("\nno problems in 44 specs\n")


@pytest.mark.slow
def test_the_packs_smallest_model_builds_and_passes(tmp_path):
    assert len(cases_of(build(tmp_path / "suite", PACK / "mobilenet_v1_int8"))) == 28
    result = tvcheck(tmp_path / "suite", "--backend", "cpu", "--mode", "plain")
    assert "PASS: 28 pass" in result.output
