"""The transposed convolution computes only the first image of a batch."""

from one_op import F32, compute, op, report, tensor

weights, images = tensor(F32, [2], 1), tensor(F32, [3, 5], 1, 1, 1, 2)
report([6.0, 10.0], compute(op("conv_transpose_2d_p0", weights, images, 1)))
