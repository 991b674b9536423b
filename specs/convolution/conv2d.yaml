op: conv2d
summary: A 2-D convolution of an NHWC tensor.
extends: _sliding
vary:
  IC: tails
  OC: tails
derive:
  terms: KH * KW * IC
  channels: OC
inputs:
  input: T[N, IH, IW, IC]
  weight: WT[OC, KH, KW, IC]
outputs:
  output: OUT[N, OH, OW, OC]
rules:
  bias_length: BC in [1, OC]
work: N * OH * OW * terms * (OC + 8)
fast_paths:
  - {kernel: [1, 1], stride: [1, 1], dilation: [1, 1], pad: [0, 0, 0, 0]}
  - {kernel: [1, 1], stride: [2, 2], dilation: [1, 1], pad: [0, 0, 0, 0]}
  - {kernel: [3, 3], stride: [1, 1], dilation: [1, 1], pad: [1, 1, 1, 1]}
  - {kernel: [3, 3], stride: [1, 1], dilation: [1, 1], pad: [0, 0, 0, 0]}
  - {kernel: [3, 3], stride: [2, 2], dilation: [1, 1], pad: [0, 1, 0, 1]}
  - {kernel: [3, 3], stride: [2, 2], dilation: [1, 1], pad: [1, 1, 1, 1], IC: 3}
  - {kernel: [5, 5], stride: [1, 1], dilation: [1, 1], pad: [2, 2, 2, 2]}
  - {kernel: [7, 7], stride: [2, 2], dilation: [1, 1], pad: [3, 3, 3, 3], IC: 3}
  # A kernel as large as the image is a dense layer, unless it is padded or dilated.
  - {IH: 3, IW: 3, kernel: [3, 3], stride: [1, 1], dilation: [1, 1], pad: [0, 0, 0, 0]}
  - {IH: 3, IW: 3, kernel: [3, 3], stride: [1, 1], dilation: [2, 2], pad: [1, 1, 1, 1]}
cases:
  - {N: 1, OH: 7, OW: 9, IC: 17, OC: 17, kernel: [3, 3], pad: [1, 1, 1, 1]}
  - {N: 2, OH: 5, OW: 6, IC: 5, OC: 17, kernel: [2, 3], stride: [2, 1], dilation: [1, 2], pad: [0, 1, 2, 3]}
  - {N: 1, OH: 4, OW: 5, IC: 1, OC: 17, kernel: [1, 1]}  # Room for every pair of special values.
  - {OW: 2, IC: 521, OC: 2, kernel: [3, 3], T: [int8, int16]}  # Sums past 2**24.
  - {OH: 2, OW: 5, IC: 256, OC: 3, kernel: [3, 3], pad: [1, 1, 1, 1], T: float32}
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
