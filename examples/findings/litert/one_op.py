"""What the scripts here share: a model of one operator, run with LiteRT's own API."""

import sys
from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

XNNPACK = OpResolverType.BUILTIN
BUILTIN = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES


@dataclass
class Tensor:
    """Of an output's `array`, only the type and the shape count."""

    array: np.ndarray
    scale: float | None = None
    constant: bool = False
    zero_point: int = 0


def load(target, op, inputs, output=None, options=None):
    """An interpreter with its inputs set. By default the output is like the first input.

    `options` is an operator's table, or a custom operator's bytes.
    """
    operands = [x if isinstance(x, Tensor) else Tensor(x) for x in (*inputs, output or inputs[0])]
    *given, last = range(len(operands))
    tensors, buffers = [], [schema.BufferT()]
    for each in operands:
        type = getattr(schema.TensorType, each.array.dtype.name.upper())
        tensors.append(schema.TensorT(shape=each.array.shape, type=type))
        if each.scale:
            scales = schema.QuantizationParametersT(scale=[each.scale], zeroPoint=[each.zero_point])
            tensors[-1].quantization = scales
        if each.constant:
            tensors[-1].buffer = len(buffers)
            buffers.append(schema.BufferT(data=np.frombuffer(each.array.tobytes(), np.uint8)))
    operator, is_custom = schema.OperatorT(inputs=given, outputs=[last]), not op.isupper()
    if is_custom:
        operator.customOptions = list(options)
    elif options:
        operator.builtinOptions = options
        table = options.__class__.__name__.removesuffix("T")
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
    fed = [index for index in given if not operands[index].constant]
    graph = schema.SubGraphT(tensors=tensors, inputs=fed, outputs=[last], operators=[operator])
    code = getattr(schema.BuiltinOperator, "CUSTOM" if is_custom else op)
    codes = [schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=min(code, 127))]
    codes[0].customCode = op if is_custom else None
    model = schema.ModelT(version=3, operatorCodes=codes, subgraphs=[graph], buffers=buffers)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    content = bytes(builder.Output())
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=target)
    interpreter.allocate_tensors()
    for index in fed:
        interpreter.set_tensor(index, operands[index].array)
    return interpreter


def run(*model, **more):
    interpreter = load(*model, **more)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).ravel()


def report(right, actual, rtol=0.0, atol=0.0):
    """Exits 1 if they differ. With no tolerance, the sign of a zero counts."""
    print("right ", np.asarray(right), "\nactual", actual)
    same = np.allclose(actual, right, rtol, atol, equal_nan=True)
    zeros = np.equal(right, 0) & (rtol == atol == 0)
    sys.exit(0 if same and (np.signbit(actual) == np.signbit(right))[zeros].all() else 1)
