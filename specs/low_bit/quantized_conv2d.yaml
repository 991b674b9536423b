op: quantized_conv2d
summary: An 8-bit convolution in groups, scaled back to 8 bits per tensor or per channel, and clamped.
extends: _grouped
types:
  - {T: [int8, uint8]}
vary:
  input_zp: zero_points(T)[2:] + zero_points(T)[:2]
  per_channel: [true, false]
  # The scale is about 2**power.
  power: [-10, -16, -6, -2, 1]
  mantissa: [RANDOM, ONLY_ONE]
  rounding_mode: [SINGLE_ROUND, DOUBLE_ROUND]
  output_zp: zero_points(T)[2:] + zero_points(T)[:2]
  clamp: [NONE, RELU, BOTH]
derive:
  NC: OC if per_channel else 1
  multipliers: draw('random', int32, [NC], 2**30, 2**30 if mantissa == ONLY_ONE else 2**31 - 1)
  shifts: 30 - power + per_channel * draw('random', int8, [NC], 0, 3)
  scale: multipliers / 2.0**shifts
  # The most that the sum of products, or the bias, may come to.
  most: 2.0**min(min(shifts) - 2, 29) - 1
  spread: min(sqrt(120 / max(scale) / sqrt(terms)), 255)
  middle: lowest(T) + 128 - output_zp
  min_val: lowest(T) if clamp == NONE else output_zp if clamp == RELU else lowest(T) + 37
  max_val: highest(T) - (22 if clamp == BOTH else 0)
  filters: [OC, KH, KW, group_in]
  term: (position(filters, 1) * KW + position(filters, 2)) * group_in + position(filters, 3)
inputs:
  input: T[N, IH, IW, IC]
  weight: int8[OC, KH, KW, group_in]
  bias: int32[OC]
  input_zp: T[1] = input_zp
  multiplier: int32[NC] = multipliers
  shift: int8[NC] = shifts
  output_zp: T[1] = output_zp
outputs:
  output: T[N, OH, OW, OC]
attrs: {groups: int32, pad: int32, stride: int32, dilation: int32, rounding_mode: [SINGLE_ROUND, DOUBLE_ROUND], min_val: T, max_val: T}
rules:
  one_scale_or_one_a_channel: NC in [1, OC]
  bounds_ordered: min_val <= max_val
limits:
  weight: -most // (terms * 255) + 1..most // (terms * 255)
  bias: -most..most
data:
  # Most results land inside the output's range.
  - random:
      input: input_zp + uniform * spread
      weight: uniform * spread
      bias: (middle + uniform * 64) / scale
  # A term of 1 moves a sum from one side of a tie to the other.
  - near_ties:
      input: input_zp + jitter
      weight: jitter
      bias: (middle + round(uniform * 100) + 0.5) / scale
  - ties: {input: input_zp, bias: (middle + round(uniform * 127) + 0.5) / scale + jitter * coin}
  - whole_range: {bias: wide}
  # Two neighbouring products pass int16, and the next four cancel them.
  - past_int16:
      input: where(draw('coin', int8, [N, 1, 1, 1]), highest, lowest)
      weight: (term < terms // 6 * 6) * where(position(weight.shape, 0) % 2, where(term % 6 < 2, -128, 64), where(term % 6 < 2, 126, -63))
      bias: (middle + uniform * 64) / scale
  - past_int16_again:
      input: where(draw('coin', int8, [N, 1, 1, 1]), lowest, highest)
      weight: (term < terms // 6 * 6) * where(position(weight.shape, 0) % 2, where(term % 6 < 2, 126, -63), where(term % 6 < 2, -128, 64))
      bias: (middle + uniform * 64) / scale
  - one_weight: {weight: "(term == (terms - 1 - position(weight.shape, 0)) % terms) * random", bias: middle / scale}
data_per_case: 5
accuracy: exact
