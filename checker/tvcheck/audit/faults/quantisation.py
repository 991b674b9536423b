"""Faults in zero points, scales and signedness."""

import numpy as np

from tvcheck.audit.call import Call
from tvcheck.audit.fault import Output, fault
from tvcheck.audit.helpers import padded, pool_counts, pool_means, window_sums
from tvcheck.backends.cpu.integers import centred, unsigned
from tvcore.model.types import TYPES, Array


@fault("conv2d", lambda n: any(n.pad) and n.nonzero(3), report="apache/tvm/pull/4807")
def border_of_integer_zero(call: Call, x: Array, *_: Array) -> Output:
    """The border is filled with the integer 0, and not the zero point."""
    return call.right(padded(x, call.pad), pad=[0] * 4)


@fault("matmul", lambda n: n.nonzero(2) and n.nonzero(3), report="iree-org/iree/issues/24583")
def zero_points_not_subtracted(call: Call, *_: Array) -> Output:
    """When both operands have a zero point, neither is subtracted."""
    return call.right(A_zp=0, B_zp=0)


@fault(
    "gemmlowp",
    lambda n: n.count > 5 and n.shape(5) != (1,),
    report="tensorflow/tflite-micro/pull/2602",
)
def one_scale_for_all_columns(call: Call, *arguments: Array) -> Output:
    """Scales for each column reach a kernel that knows of one only."""
    return call.right(multiplier=arguments[5][:1], shift=arguments[6][:1])


@fault(
    "gemmlowp",
    lambda n: n.nonzero(3) or n.nonzero(4),
    report="ARM-software/ComputeLibrary/issues/905",
)
def offsets_added(
    call: Call, a: Array, b: Array, bias: Array, a_zp: Array, b_zp: Array, *_: Array
) -> Output:
    """The zero points are added, where they should be subtracted."""
    return call.right(A_zp=-int(a_zp[0]), B_zp=-int(b_zp[0]))


@fault(
    "rescale", lambda n: n.input_unsigned and n.nonzero(3), report="llvm/llvm-project/pull/138780"
)
def input_zero_point_sign_extended(
    call: Call, x: Array, multiplier: Array, shift: Array, input_zp: Array, output_zp: Array
) -> Output:
    """The zero point of an unsigned input is sign-extended."""
    return call.right(unsigned(x), input_unsigned=False)


@fault(
    "rescale", lambda n: n.output_unsigned and n.nonzero(4), report="llvm/llvm-project/pull/136116"
)
def output_zero_point_sign_extended(call: Call, *arguments: Array) -> Output:
    """The zero point of an unsigned output is sign-extended."""
    scaled = call.right(output_zp=np.int64(arguments[4][0]), output_unsigned=False)
    return scaled.clip(0, 2 ** TYPES[call.out_type].bits - 1)


@fault(
    "quantized_mul",
    lambda n: n.type == "int8" and n.output_zp,
    report="ARM-software/CMSIS_5/pull/664",
)
def output_offset_unused(call: Call, *_: Array) -> Output:
    """The output's zero point is not added."""
    return call.right(output_zp=0)


@fault(
    "quantized_maximum quantized_minimum",
    lambda n: n.input1_scale != n.input2_scale,
    report="tensorflow/tensorflow/issues/39658",
)
def raw_codes_compared(call: Call, a: Array, b: Array) -> Output:
    """The stored integers are compared, though their scales differ."""
    return call.right(op=call.op.removeprefix("quantized_"), nan_mode="PROPAGATE")


@fault("quantized_equal", lambda n: (n.input1_scale, n.input1_zp) != (n.input2_scale, n.input2_zp))
def compared_on_first_grid(call: Call, a: Array, b: Array) -> Output:
    """The second operand is rounded to the first one's scale before they are compared."""
    steps = (b.astype(np.float64) - call.input2_zp) * call.input2_scale / call.input1_scale
    return a == np.rint(steps) + call.input1_zp


@fault("matmul", lambda n: n.nonzero(2) and n.nonzero(3))
def cross_term_missing(call: Call, a: Array, b: Array, a_zp: Array, b_zp: Array) -> Output:
    """The expanded sum lacks the product of the two zero points."""
    return call.right() - call.terms * int(a_zp[0]) * int(b_zp[0])


@fault("conv2d conv3d", lambda n: n.type == "int8" and n.constant(3) in ([], [-128]))
def negated_zero_point_wraps(
    call: Call, x: Array, weight: Array, bias: Array, x_zp: Array, weight_zp: Array
) -> Output:
    """The negated zero point is kept in an int8, which does not hold 128."""
    return call.right(input_zp=-int((-x_zp)[0]))


@fault("depthwise_conv2d", lambda n: n.type == "int8" and n.nonzero(3))
def centred_in_8_bits(
    call: Call, x: Array, weight: Array, bias: Array, x_zp: Array, weight_zp: Array
) -> Output:
    """The zero point is subtracted before the input is widened."""
    return call.right(x - x_zp, input_zp=0)


@fault("transpose_conv2d", lambda n: n.nonzero(3) and n.terms > 1)
def zero_point_folded_into_bias(
    call: Call, x: Array, weight: Array, bias: Array, x_zp: Array, weight_zp: Array
) -> Output:
    """The zero point is folded into the bias, as if every tap reached every output."""
    return call.right(input_zp=0) - int(x_zp[0]) * centred(weight, weight_zp).sum(axis=(1, 2, 3))


@fault("avg_pool2d", lambda n: n.nonzero(1) and any(n.pad))
def zero_point_for_whole_window(call: Call, x: Array, x_zp: Array, output_zp: Array) -> Output:
    """The zero point is subtracted for the padded taps too."""
    sums = window_sums(call, x.astype(np.int64)) - call.terms * int(x_zp[0])
    return pool_means(call, sums, pool_counts(call))


@fault("negate", lambda n: n.nonzero(1) or n.nonzero(2))
def negate_has_one_zero_point(call: Call, x: Array, input_zp: Array, output_zp: Array) -> Output:
    """The input's zero point is used for the output too."""
    return call.right(x, input_zp, input_zp)


@fault("gemmlowp", lambda n: n.type == "int8" and n.node.inputs[1].type == "uint8")
def mixed_signs_read_as_signed(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """B is read with A's signedness."""
    return call.right(a, b.view(np.int8))


@fault("conv2d depthwise_conv2d", lambda n: n.node.inputs[1].type == "int4")
def nibbles_not_sign_extended(call: Call, x: Array, weight: Array, *_: Array) -> Output:
    """int4 weights are unpacked without their sign."""
    return call.right(x, weight & 15)


@fault("rescale", lambda n: n.input_unsigned and n.type == "int16")
def uint16_read_as_signed(
    call: Call, x: Array, multiplier: Array, shift: Array, input_zp: Array, output_zp: Array
) -> Output:
    """Unsigned 16-bit inputs are sign-extended."""
    return call.right(x, multiplier, shift, unsigned(input_zp), input_unsigned=False)


@fault("rescale", lambda n: n.per_channel and n.row > 1)
def one_shift_for_all_channels(
    call: Call, x: Array, multiplier: Array, shift: Array, *_: Array
) -> Output:
    """Each channel has its multiplier, but all have the first one's shift."""
    return call.right(x, multiplier, shift[:1])


@fault(
    "cast",
    lambda n: n.type == "bool" and n.out_type != "bool",
    report="llvm/llvm-project/issues/57951",
)
def true_is_minus_one(call: Call, x: Array) -> Output:
    """A boolean is sign-extended, so true becomes -1."""
    return -x.astype(np.int8)


@fault("logical_right_shift", lambda n: n.type != "int32")
def widened_before_logical_shift(call: Call, x: Array, shift: Array) -> Output:
    """Narrow values are sign-extended to 32 bits before the shift."""
    return call.right(x.astype(np.int32), shift.astype(np.int32))


@fault("table", lambda n: n.type == "int8")
def table_indexed_by_bits(call: Call, x: Array, entries: Array) -> Output:
    """The table is indexed by the input's bits, and not by its value plus 128."""
    return entries[unsigned(x)]


@fault("pad", lambda n: n.nonzero(2) and n.x != n.out and n.node.outputs[0].dtype.itemsize > 1)
def pad_value_set_by_bytes(call: Call, x: Array, padding: Array, value: Array) -> Output:
    """The padding is filled by memset, with the low byte of the value."""
    stored = call.inputs[2].copy()
    stored.view(np.uint8)[:] = stored.view(np.uint8)[0]
    return call.right(x, padding, stored.astype(value.dtype))
