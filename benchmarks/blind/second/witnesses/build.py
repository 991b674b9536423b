"""The record of a witness, and short ways to write one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tvcheck.backends.cpu import Cpu
from tvcheck.backends.shape_inference.rules import RULES
from tvcore import Node, Operand
from tvcore.model.types import TYPES, Array

_RANDOM = np.random.default_rng(2)
_CONVOLUTION = "input weight bias input_zp weight_zp"
# The names of the inputs of the operators that do not just number theirs.
_NAMES = {
    "argmax cast clamp cumsum max_pool2d reduce_max reduce_mean silu softmax tanh top_k": "input",
    "conv2d conv3d depthwise_conv2d transpose_conv2d grouped_conv2d linear": _CONVOLUTION,
    "attention": "query key value mask",
    "avg_pool2d": "input input_zp output_zp",
    "gather": "values indices",
    "gemmlowp": "A B bias A_zp B_zp",
    "group_norm rms_norm": "input scale bias",
    "matmul": "A B A_zp B_zp",
    "mul": "input1 input2 shift",
    "pad": "input1 padding pad_const",
    "rescale": "input multiplier shift input_zp output_zp",
    "resize": "input scale offset border",
    "rope": "input cos sin",
    "scatter": "values_in indices input",
    "swiglu": "gate up",
}


@dataclass(frozen=True)
class Tensor:
    type: str
    values: Array
    is_constant: bool = False


@dataclass(frozen=True)
class Witness:
    """`scenario` runs the node on a backend, and returns the outputs to compare."""

    node: Node
    inputs: list[Array]
    scenario: Callable[[Cpu, "Witness"], list[Array]]


def given(values: Any, type: str = "float32") -> Tensor:
    return Tensor(type, np.asarray(values).astype(TYPES[type].dtype))


def constant(values: Any, type: str = "shape") -> Tensor:
    return Tensor(type, given(values, type).values, is_constant=True)


def random(*shape: int, type: str = "float32") -> Tensor:
    traits = TYPES[type]
    if traits.is_float:
        return given(_RANDOM.standard_normal(shape), type)
    return given(_RANDOM.integers(int(traits.lowest), int(traits.highest) + 1, shape), type)


def blank_outputs(node: Node) -> list[Array]:
    return [np.full(output.shape, 77, output.dtype) for output in node.outputs]


def once(backend: Cpu, witness: Witness) -> list[Array]:
    outputs = blank_outputs(witness.node)
    backend.prepare(witness.node)(witness.inputs, outputs)
    return outputs


def case(
    op: str,
    *tensors: Tensor,
    out: str = "",
    scenario: Callable[[Cpu, Witness], list[Array]] = once,
    **attrs: Any,
) -> Witness:
    """Make a witness. `out` is the output's type, where that is not the first input's."""
    named = next((names for ops, names in _NAMES.items() if op in ops.split()), "input1 input2")
    inputs = tuple(
        Operand(
            name, tensor.values.shape, tensor.type, tensor.values if tensor.is_constant else None
        )
        for name, tensor in zip(named.split(), tensors, strict=False)
    )
    types = {"output": out or tensors[0].type}
    if op == "top_k":
        types = {"values": tensors[0].type, "indices": "int32"}
    shape = RULES[op](Node(op, attrs, inputs, (Operand("output", (), out or tensors[0].type),)))
    assert isinstance(shape, tuple)
    outputs = tuple(Operand(name, shape, type) for name, type in types.items())
    return Witness(Node(op, attrs, inputs, outputs), [t.values for t in tensors], scenario)


def matmul(a: Tensor, b: Tensor, **more: Any) -> Witness:
    return case("matmul", a, b, constant([0], a.type), constant([0], b.type), **more)


def convolution(
    op: str, image: Sequence[int], weight: Sequence[int], type: str = "float32", **attrs: Any
) -> Witness:
    """Make a convolution of random data, by default with unit steps and no padding."""
    rank, out = len(image) - 2, "int32" if type == "int8" else type
    defaults: dict[str, Any] = {"stride": [1] * rank, "local_bound": False}
    defaults["acc_type"] = "int32" if type == "int8" else "float32"
    if op == "transpose_conv2d":
        defaults["out_pad"] = [0] * 4
    else:
        defaults |= {"pad": [0] * 2 * rank, "dilation": [1] * rank}
    data = random(*image, type=type), random(*weight, type=type), given([0], out)
    zero = constant([0], type)
    return case(op, *data, zero, zero, out=out, **defaults | attrs)
