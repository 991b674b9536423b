"""Writes tiny TFLite models."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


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
