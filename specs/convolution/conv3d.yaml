op: conv3d
summary: A 3-D convolution of an NDHWC tensor.
extends: _sliding
vary:
  IC: tails
  OC: tails
window:
  over: [D, H, W]
  kernel: {values: [1, 2, 3], up_to: 8192}
derive:
  terms: KD * KH * KW * IC
  channels: OC
inputs:
  input: T[N, ID, IH, IW, IC]
  weight: WT[OC, KD, KH, KW, IC]
outputs:
  output: OUT[N, OD, OH, OW, OC]
rules:
  output_depth: (OD - 1) * stride[0] == ID - 1 + pad[0] + pad[1] - (KD - 1) * dilation[0]
  bias_length: BC in [1, OC]
cover:
  - stride[0] > 1, dilation[0] > 1, kernel[0], pad[0] > 0, OD > 1
work: N * OD * OH * OW * terms * (OC + 8)
fast_paths:
  - {kernel: [1, 1, 1], stride: [1, 1, 1], dilation: [1, 1, 1], pad: [0, 0, 0, 0, 0, 0]}
  - {kernel: [3, 3, 3], stride: [1, 1, 1], dilation: [1, 1, 1], pad: [1, 1, 1, 1, 1, 1]}
cases:
  - {N: 2, OD: 3, OH: 4, OW: 5, IC: 5, OC: 9, kernel: [2, 3, 4], stride: [2, 1, 3], pad: [1, 0, 2, 1, 0, 3]}
  - {OW: 2, IC: 521, OC: 2, kernel: [2, 2, 2], T: [int8, int16]}  # Sums past 2**24.
accuracy:
  dot_product:
    length: KD * KH * KW * IC
    accumulator: acc_type
    local_bound: local_bound
    input:
      input: >
        ((position(input.shape, 1) % KD * KH + position(input.shape, 2) % KH) * KW
         + position(input.shape, 3) % KW) * IC + position(input.shape, 4)
    weight:
      weight: >
        ((position(weight.shape, 1) * KH + position(weight.shape, 2)) * KW
         + position(weight.shape, 3)) * IC + position(weight.shape, 4)
    bias: bias
