graph: conv_block
summary: A quantised convolution layer, as conv2d, rescale and clamp.
types:
  - {T: int8, profile: PRO-INT}
vary:
  IC: {values: [3, 8, 17], up_to: 130}
  OC: {values: [1, 8, 17], up_to: 320}
  H: [2, 5]
  W: [4, 9]
  K: [1, 3]
  input_zp: [-128, 0, 17]
  output_zp: [-128, -3]
derive:
  # Brings a typical sum to about the size of an int8.
  shift: 37 + round(log2(K * K * IC) / 2)
inputs:
  x: T[2, H, W, IC]
  weight: T[OC, K, K, IC]
  bias: int32[OC]
  x_zp: T[1] = input_zp
  weight_zp: T[1] = 0
  multiplier: int32[OC] = draw('random', int32, [OC], 2**30, 2**31 - 1)
  shifts: int8[OC] = shift + draw('jitter', int8, [OC])
  sum_zp: int32[1] = 0
  y_zp: T[1] = output_zp
steps:
  - >
    sums = conv2d(x, weight, bias, x_zp, weight_zp, pad=[K // 2] * 4, stride=[1, 1],
    dilation=[1, 1], acc_type=INT32, local_bound=false) -> int32[2, H, W, OC]
  - >
    scaled = rescale(sums, multiplier, shifts, sum_zp, y_zp, scale32=true,
    rounding_mode=SINGLE_ROUND, per_channel=true, input_unsigned=false, output_unsigned=false)
    -> T[2, H, W, OC]
  - y = clamp(scaled, min_val=output_zp, max_val=100, nan_mode=PROPAGATE) -> T[2, H, W, OC]
outputs: [y]
limits:
  bias: -20000..20000
data: [random, extremes, sparse]
