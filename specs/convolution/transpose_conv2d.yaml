op: transpose_conv2d
summary: A transposed 2-D convolution, which adds a copy of the kernel for each input pixel.
extends: _convolution
vary:
  IC: tails
  OC: tails
window:
  over: [H, W]
  kernel: {values: [1, 2, 3, 4, 5], up_to: 8192}
  stride: {values: [1, 2, 3, 4], up_to: 8192}
  out_pad: {values: [0, 1, 2, -1, -2, -4], up_to: 8192, where: "value > -kernel[i // 2]"}
derive:
  terms: KH * KW * IC
  channels: OC
inputs:
  input: T[N, IH, IW, IC]
  weight: WT[OC, KH, KW, IC]
outputs:
  output: OUT[N, OH, OW, OC]
attrs:
  out_pad: int32
  stride: int32
  acc_type: [INT16, INT32, INT48, FP16, BF16, FP32]
  local_bound: bool
rules:
  out_pad_inside_kernel: min(out_pad[:2]) > -KH and min(out_pad[2:]) > -KW
  output_height: OH == (IH - 1) * stride[0] + out_pad[0] + out_pad[1] + KH
  output_width: OW == (IW - 1) * stride[1] + out_pad[2] + out_pad[3] + KW
  bias_length: BC in [1, OC]
cover:
  - types, input_zp != 0, stride[0] > 1, N > 1
  - stride[1], kernel[1], out_pad[2] < 0, IW > 1
  - stride[0], kernel[0], out_pad[0] < 0, IH > 1
work: N * OH * OW * terms * (OC + 8)
fast_paths:
  - {kernel: [2, 2], stride: [2, 2], out_pad: [0, 0, 0, 0]}
  - {kernel: [3, 3], stride: [2, 2], out_pad: [-1, 0, -1, 0]}
  - {kernel: [4, 4], stride: [2, 2], out_pad: [-1, -1, -1, -1]}
  - {kernel: [3, 3], stride: [1, 1], out_pad: [-1, -1, -1, -1]}
cases:
  - {N: 2, IH: 3, IW: 5, IC: 17, OC: 9, kernel: [3, 4], stride: [2, 3], out_pad: [-1, 0, 1, -2]}
  - {IW: 2, IC: 2051, OC: 2, kernel: [1, 2], T: [int8, int16]}  # Sums past 2**24.
accuracy:
  dot_product:
    length: KH * KW * IC
    accumulator: acc_type
    local_bound: local_bound
    input:
      input: >
        (position(input.shape, 1) % KH * KW + position(input.shape, 2) % KW) * IC
        + position(input.shape, 3)
    weight:
      weight: (position(weight.shape, 1) * KW + position(weight.shape, 2)) * IC + position(weight.shape, 3)
    bias: bias
