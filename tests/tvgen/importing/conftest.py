"""Fixtures that write tiny models, and import them."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import flatbuffers
import numpy as np
import onnx
import onnx.parser
import pytest
import yaml
from ai_edge_litert import schema_py_generated as schema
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


class Flat:
    """A TFLite model under construction. Tensors are known by their index."""

    def __init__(self, path):
        self._path, self._model, self._graph = path, schema.ModelT(), schema.SubGraphT()
        self._model.version, self._model.subgraphs = 3, [self._graph]
        self._model.buffers, self._model.operatorCodes = [schema.BufferT()], []
        self._graph.tensors, self._graph.operators, self._graph.inputs = [], [], []

    def tensor(self, shape, type="float32", scale=None, zero_point=0, name=None):
        tensor = schema.TensorT()
        tensor.name = name or f"t{len(self._graph.tensors)}"
        tensor.type = getattr(schema.TensorType, type.upper())
        tensor.shape, tensor.shapeSignature = [abs(size) for size in shape], list(shape)
        if scale is not None:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.ravel(scale).tolist()
            tensor.quantization.zeroPoint = [zero_point] * np.size(scale)
        self._graph.tensors.append(tensor)
        return len(self._graph.tensors) - 1

    def input(self, *args, **more):
        self._graph.inputs.append(self.tensor(*args, **more))
        return self._graph.inputs[-1]

    def constant(self, value, type="int32", **more):
        array, buffer = np.asarray(value, type), schema.BufferT()
        index = self.tensor(array.shape, type, **more)
        buffer.data = np.frombuffer(array.tobytes(), np.uint8)
        self._graph.tensors[index].buffer = len(self._model.buffers)
        self._model.buffers.append(buffer)
        return index

    def node(self, op, inputs, *outputs, options=None, **attrs):
        code, node = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, op)
        code.deprecatedBuiltinCode, code.customCode = min(code.builtinCode, 127), "Mine"
        node.opcodeIndex, node.inputs, node.outputs = len(self._graph.operators), inputs, outputs
        if options:
            node.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            node.builtinOptions = getattr(schema, f"{options}OptionsT")(**attrs)
        self._model.operatorCodes.append(code)
        self._graph.operators.append(node)
        self._graph.outputs = outputs
        return outputs[0]

    def save(self):
        builder = flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        self._path.write_bytes(builder.Output())
        return self._path


@pytest.fixture
def flat(tmp_path):
    return Flat(tmp_path / "tiny.tflite")
