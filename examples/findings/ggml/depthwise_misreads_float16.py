"""The direct depthwise convolution reads float16 weights as float32, and so past their end."""

from one_op import F16, F32, compute, op, report, tensor

weights, image = tensor(F16, [2, 3], 2), tensor(F32, [1, 1], 2)
report([5.0], compute(op("conv_2d_dw_direct", weights, image, 1, 1, 0, 0, 1, 1)))
