vary:
  N: small
  C: tails
window:
  over: [H, W]
  kernel: {values: [1, 2, 3, 4, 5], up_to: 8192}
  stride: {values: [1, 2, 3, 4], up_to: 8192}
  pad: {values: 0..3, where: "value < kernel[i // 2]"}
inputs:
  input: T[N, IH, IW, C]
outputs:
  output: T[N, OH, OW, C]
rules:
  stride_positive: min(stride) >= 1
  pad_not_negative: min(pad) >= 0
  pad_inside_kernel: max(pad[:2]) < kernel[0] and max(pad[2:]) < kernel[1]
  output_height: (OH - 1) * stride[0] == IH + pad[0] + pad[1] - kernel[0]
  output_width: (OW - 1) * stride[1] == IW + pad[2] + pad[3] - kernel[1]
cover:
  - types, pad[0] > 0, pad[1] > 0, pad[2] > 0, pad[3] > 0
work: N * OH * OW * KH * KW * C * 4
fast_paths:
  - {kernel: [2, 2], stride: [2, 2], pad: [0, 0, 0, 0]}
  - {kernel: [3, 3], stride: [2, 2], pad: [0, 1, 0, 1]}
  - {kernel: [3, 3], stride: [1, 1], pad: [1, 1, 1, 1]}
  - {kernel: [7, 7], stride: [1, 1], pad: [0, 0, 0, 0], IH: 7, IW: 7}
cases:
  - {N: 2, OH: 5, OW: 6, C: 17, kernel: [4, 5], stride: [2, 1], pad: [0, 1, 2, 3]}
  - {N: 1, OH: 1, OW: 2, C: 3, kernel: [17, 19]}
  - {N: 1, OH: 1, OW: 3, C: 2, kernel: [2, 300], stride: [1, 150], pad: [0, 0, 299, 257]}
  - {N: 1, OH: 3, OW: 1, C: 2, kernel: [300, 2], stride: [150, 1], pad: [257, 299, 0, 0]}
  - {N: 1, OH: 1, OW: 1, C: 1, kernel: [257, 257], T: int8}
