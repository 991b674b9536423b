"""On a channels-last image of one pixel, the depthwise convolution misreads its weights.

The image counts as contiguous, so the weights are taken to be in planes too.
"""

from one_op import F32, compute, op, report, tensor

image = op("permute", tensor(F32, [1, 1], 2), 2, 0, 1, 3)
# Two channels, and three taps in a row. Only the middle tap, with 3 and 4, meets the image.
weights = op("permute", tensor(F32, [1, 2, 3, 4, 5, 6], 2, 1, 3), 3, 2, 0, 1)
report([3.0, 4.0], compute(op("conv_2d_dw_direct", weights, image, 1, 1, 1, 0, 1, 1)))
