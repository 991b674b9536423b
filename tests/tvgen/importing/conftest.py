"""Fixtures that write tiny models, and import them."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
import yaml
from onnx import numpy_helper

from building import build, cases_of, tvgen
from checking import tvcheck


@dataclass
class Imported:
    folder: Path
    output: str

    @property
    def cases(self):
        """The entries of each spec, by the name of its file."""
        return {p.stem: yaml.safe_load(p.read_text())["cases"] for p in self.folder.glob("*.yaml")}

    def built(self, op):
        return cases_of(build(self.folder.with_suffix(".suite"), self.folder, "--op", op))

    def passes_on_cpu(self):
        suite = self.folder.with_suffix(".suite")
        count = len(cases_of(build(suite, self.folder)))
        result = tvcheck(suite, "--backend", "cpu", "--mode", "plain")
        return f"PASS: {count} pass" in result.output


@pytest.fixture
def imported(tmp_path):
    numbers = itertools.count()

    def run(model, *words):
        folder = tmp_path / f"specs{next(numbers)}"
        result = tvgen("import", model, "-o", folder, *words)
        assert result.exit_code == 0, result.output
        return Imported(folder, result.output)

    return run


@pytest.fixture
def onnx_file(tmp_path):
    """A graph in ONNX's text form. A weight is an array, or the shape of one of float32."""

    def write(inputs, body, opset=19, outputs="float y", **weights):
        model = onnx.parser.parse_model(
            f'<ir_version: 9, opset_import: ["": {opset}, "com.microsoft": 1]>'
            f"tiny ({inputs}) => ({outputs}) {{ {body} }}"
        )
        for each in model.graph.output:
            each.type.tensor_type.ClearField("shape")
        for name, value in weights.items():
            array = np.ones(value, np.float32) if isinstance(value, tuple) else np.asarray(value)
            model.graph.initializer.append(numpy_helper.from_array(array, name))
        onnx.save(model, tmp_path / "tiny.onnx")
        return tmp_path / "tiny.onnx"

    return write


@pytest.fixture
def flat(tmp_path):
    from tflite_models import Flat  # It needs LiteRT, which the quick tests do without.

    return Flat(tmp_path / "tiny.tflite")
