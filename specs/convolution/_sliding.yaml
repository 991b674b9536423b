# A convolution whose window slides over the input.
extends: _convolution
window:
  over: [H, W]
  kernel: {values: [1, 2, 3, 4, 5], up_to: 8192}
  stride: {values: [1, 2, 3, 4], up_to: 8192}
  dilation: {values: [1, 2, 3], up_to: 4096, where: "value * kernel[i] <= 8192"}
  pad: {values: 0..3, up_to: 8192}
attrs:
  pad: int32
  stride: int32
  dilation: int32
  acc_type: [INT16, INT32, INT48, FP16, BF16, FP32]
  local_bound: bool
rules:
  pad_not_negative: min(pad) >= 0
  dilation_positive: min(dilation) >= 1
  output_height: (OH - 1) * stride[-2] == IH - 1 + pad[-4] + pad[-3] - (KH - 1) * dilation[-2]
  output_width: (OW - 1) * stride[-1] == IW - 1 + pad[-2] + pad[-1] - (KW - 1) * dilation[-1]
cover:
  - types, input_zp != 0, pad[0] > 0, pad[3] > 0
  - stride[-1] > 1, dilation[-1] > 1, kernel[-1], pad[-2] > 0, OW > 1
  - stride[-2] > 1, dilation[-2] > 1, kernel[-2], pad[-4] > 0, OH > 1
