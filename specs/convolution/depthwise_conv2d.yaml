op: depthwise_conv2d
summary: A 2-D convolution of each channel with M filters of its own.
extends: _sliding
vary:
  C: tails
  M: [small, 8]
derive:
  terms: KH * KW
  channels: C * M
inputs:
  input: T[N, IH, IW, C]
  weight: WT[KH, KW, C, M]
outputs:
  output: OUT[N, OH, OW, C * M]
rules:
  bias_length: BC in [1, C * M]
work: N * OH * OW * terms * C * (M + 4)
fast_paths:
  - {M: 1, kernel: [3, 3], stride: [1, 1], dilation: [1, 1], pad: [1, 1, 1, 1]}
  - {M: 1, kernel: [3, 3], stride: [2, 2], dilation: [1, 1], pad: [0, 1, 0, 1]}
  - {M: 1, kernel: [3, 3], stride: [2, 2], dilation: [2, 2], pad: [1, 1, 1, 1]}
  - {M: 1, kernel: [5, 5], stride: [1, 1], dilation: [1, 1], pad: [2, 2, 2, 2]}
  - {M: 1, kernel: [5, 5], stride: [2, 2], dilation: [1, 1], pad: [1, 2, 1, 2]}
cases:
  - {N: 1, OH: 7, OW: 9, C: 17, M: 1, kernel: [3, 3], pad: [1, 1, 1, 1]}
  - {N: 2, OH: 5, OW: 7, C: 5, M: 3, kernel: [4, 5], stride: [2, 1], dilation: [1, 2], pad: [0, 1, 2, 3]}
  - {OW: 2, C: 2, kernel: [47, 53], T: [int8, int16]}  # Sums past 2**24.
accuracy:
  dot_product:
    length: KH * KW
    accumulator: acc_type
    local_bound: local_bound
    input:
      input: position(input.shape, 1) % KH * KW + position(input.shape, 2) % KW
    weight:
      weight: position(weight.shape, 0) * KW + position(weight.shape, 1)
    bias: bias
