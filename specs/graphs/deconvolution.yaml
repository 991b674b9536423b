graph: deconvolution
summary: >
  A transposed convolution as libraries lower it: one gemmlowp, then the kernel's copies are moved
  into place and summed. Along the width the kernel has 3 taps and a stride of 2, so they overlap.
types:
  - {T: int8, WT: [uint8, int8]}
vary:
  H: [1, 3]
  W: [2, 5]
  IC: {values: [3, 8, 17], up_to: 66}
  OC: {values: [1, 4, 9], up_to: 320}
  KH: [1, 2]
  input_zp: zero_points(T)[1:3]
inputs:
  x: T[1, H, W, IC]
  weight: WT[1, IC, KH * 3 * OC]
  bias: int32[1, 1, OC]
  no_bias: int32[KH * 3 * OC] = 0
  x_zp: T[1] = input_zp
  weight_zp: WT[1] = 3
  zero: int32[1] = 0
  as_rows: shape[3] = [1, H * W, IC]
  as_taps: shape[5] = [H, W, KH, 3, OC]
  origin: shape[5] = 0
  third: shape[5] = [0, 0, 0, 2, 0]
  two_taps: shape[5] = [H, KH, W, 2, OC]
  one_tap: shape[5] = [H, KH, W, 1, OC]
  behind: shape[10] = [0, 0, 0, 0, 0, 1, 0, 0, 0, 0]
  ahead: shape[10] = [0, 0, 0, 0, 1, 0, 0, 1, 0, 0]
  as_image: shape[3] = [H * KH, 2 * W + 2, OC]
steps:
  - rows = reshape(x, as_rows) -> T[1, H * W, IC]
  - products = gemmlowp(rows, weight, no_bias, x_zp, weight_zp) -> int32[1, H * W, KH * 3 * OC]
  - taps = reshape(products, as_taps) -> int32[H, W, KH, 3, OC]
  - placed = transpose(taps, perms=[0, 2, 1, 3, 4]) -> int32[H, KH, W, 3, OC]
  - own = slice(placed, origin, two_taps) -> int32[H, KH, W, 2, OC]
  - spill = slice(placed, third, one_tap) -> int32[H, KH, W, 1, OC]
  - own_wide = pad(own, behind, zero) -> int32[H, KH, W + 1, 2, OC]
  - spill_wide = pad(spill, ahead, zero) -> int32[H, KH, W + 1, 2, OC]
  - summed = add(own_wide, spill_wide) -> int32[H, KH, W + 1, 2, OC]
  - image = reshape(summed, as_image) -> int32[H * KH, 2 * W + 2, OC]
  - y = add(image, bias) -> int32[H * KH, 2 * W + 2, OC]
outputs: [y]
limits:
  bias: -100000..100000
data: [random, extremes]
