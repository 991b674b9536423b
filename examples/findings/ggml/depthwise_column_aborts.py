"""The direct depthwise convolution aborts on a channels-last image that is one pixel wide."""

from one_op import F32, op, report_abort, tensor

# Two channels, one column and two rows.
image = op("permute", tensor(F32, [1, 2, 3, 4], 2, 1, 2), 2, 0, 1, 3)
weights = op("permute", tensor(F32, [1, 1], 2), 3, 2, 0, 1)
report_abort(op("conv_2d_dw_direct", weights, image, 1, 1, 0, 0, 1, 1))
