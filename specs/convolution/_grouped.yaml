# The sizes of a 2-D convolution in groups, whose output's size rounds down.
vary:
  N: small
  groups: {values: [1, 2, 3, 8], up_to: 320}
  group_in: tails
  group_out: tails
window:
  over: [H, W]
  kernel: {values: [1, 2, 3, 4, 5], up_to: 31}
  stride: {values: [1, 2, 3], up_to: 32}
  dilation: {values: [1, 2, 3], up_to: 32}
  pad: {values: 0..3, up_to: 32}
  spare: {values: 0..2, where: "value < stride[i]"}
derive:
  IC: groups * group_in
  OC: groups * group_out
  terms: KH * KW * group_in
rules:
  groups_divide: groups >= 1 and IC == groups * group_in and OC % groups == 0
  stride_positive: min(stride) >= 1
  dilation_positive: min(dilation) >= 1
  pad_not_negative: min(pad) >= 0
  output_height: 0 <= IH - 1 + pad[0] + pad[1] - (KH - 1) * dilation[0] - (OH - 1) * stride[0] < max(stride[0], 1)
  output_width: 0 <= IW - 1 + pad[2] + pad[3] - (KW - 1) * dilation[1] - (OW - 1) * stride[1] < max(stride[1], 1)
cover:
  - T, groups > 1, group_in > 1, group_out > 1, N > 1
  - stride[1] > 1, dilation[1] > 1, spare[1] > 0, pad[2] > 0, groups > 1
  - stride[0] > 1, dilation[0] > 1, spare[0] > 0, pad[0] > 0, groups > 1
work: N * OH * OW * terms * groups * (group_out + 8)
fast_paths:
  - {group_in: 1, group_out: 1, kernel: [3, 3], stride: [1, 1], dilation: [1, 1], pad: [1, 1, 1, 1]}
  - {group_in: 1, group_out: 1, kernel: [3, 3], stride: [2, 2], dilation: [1, 1], pad: [1, 1, 1, 1]}
cases:
  - {N: 2, IH: 5, IW: 7, groups: 3, group_in: 9, group_out: 17, kernel: [1, 1]}
  - {N: 2, IH: 7, IW: 7, groups: 2, group_in: 16, group_out: 16, kernel: [3, 3]}
  - {N: 2, IH: 9, IW: 10, groups: 4, group_in: 4, group_out: 8, kernel: [3, 3], pad: [1, 1, 1, 1]}
  - {N: 1, IH: 8, IW: 10, groups: 32, group_in: 4, group_out: 4, kernel: [3, 3], stride: [2, 2], pad: [1, 1, 1, 1]}
  - {N: 1, IH: 7, IW: 9, groups: 35, kernel: [7, 7], pad: [3, 3, 3, 3]}
  - {N: 2, IH: 9, IW: 8, groups: 17, group_out: 2, kernel: [5, 5], stride: [2, 2], pad: [1, 2, 1, 2]}
  - {N: 1, IH: 5, IW: 6, groups: 2, group_in: 130, group_out: 3, kernel: [3, 3], pad: [1, 1, 1, 1]}
  - {N: 1, IH: 3, IW: 3, groups: 1, group_in: 512, group_out: 2, kernel: [3, 3], pad: [1, 1, 1, 1]}
