"""Faults in casts and quantisation."""

import numpy as np

from tvcheck.audit.call import Call
from tvcheck.audit.fault import Output, fault
from tvcheck.backends.cpu.integers import unsigned
from tvcore.model.types import Array


@fault(
    "cast",
    lambda n: {n.type, n.out_type} == {"float8_e5m2", "float32"},
    report="apache/tvm/issues/20315",
)
def e5m2_zero_exponent_has_hidden_bit(call: Call, x: Array) -> Output:
    """To and from float32, the lowest exponent of e5m2 is treated as that of a normal number."""
    size = np.abs(x)
    wrong = np.maximum(2 * size - 2.0**-14, 0) if call.type == "float32" else size / 2 + 2.0**-15
    return np.where(size < 2.0**-14, np.copysign(wrong, x), x)


@fault(
    "cast",
    lambda n: (n.type, n.out_type) == ("float16", "float32"),
    report="jpype-project/jpype/pull/1281",
)
def widened_subnormal_keeps_leading_bit(call: Call, x: Array) -> Output:
    """A float16 subnormal keeps its leading bit when normalised, and it lands in the exponent."""
    marked = np.asarray(x.view(np.int32) | np.int32(1 << 23)).view(np.float32)
    return np.where((x != 0) & (np.abs(x) < 2.0**-14), marked, x)


@fault(
    "cast",
    lambda n: (n.type, n.out_type) == ("float32", "int8"),
    report="huggingface/sentence-transformers/pull/3847",
)
def float_to_byte_cast_without_clip(call: Call, x: Array) -> Output:
    """A float32 outside the range of int8 wraps round."""
    return call.right(out_type="int32").astype(np.int8)


@fault(
    "quantized_add quantized_mul",
    lambda n: n.type == "int8" and (n.input1_zp or n.input2_zp),
    report="pytorch/executorch/pull/20655",
)
def zero_point_subtracted_before_widening(call: Call, a: Array, b: Array) -> Output:
    """The zero points are subtracted in int8, where the difference wraps."""
    a, b = np.asarray(a - np.int8(call.input1_zp)), np.asarray(b - np.int8(call.input2_zp))
    return call.right(a, b, input1_zp=0, input2_zp=0)


@fault(
    "rescale",
    lambda n: n.input_unsigned and n.nonzero(3),
    report="llvm/llvm-project/pull/138313",
)
def unsigned_input_zero_point_sign_extended(call: Call, x: Array, *_: Array) -> Output:
    """An unsigned input is widened rightly, but its zero point is widened with a sign."""
    return call.right(unsigned(x).astype(np.int32), input_unsigned=False)
