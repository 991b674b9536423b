op: gemmlowp
summary: The same, scaled back to 8 bits as rescale does, per tensor or per column, and clamped.
extends: gemmlowp
vary:
  per_column: [false, true]
  # The scale is about 2**power.
  power: [-10, -16, -6, -2, -1]
  mantissa: [RANDOM, ONLY_ONE]
  rounding_mode: [SINGLE_ROUND, DOUBLE_ROUND]
  output_zp: zero_points(TA)[2:] + zero_points(TA)[:2]
  clamp: [NONE, RELU, BOTH]
derive:
  most: 2**29 - 1
  NC: W if per_column else 1
  multipliers: draw('random', int32, [NC], 2**30, 2**30 if mantissa == ONLY_ONE else 2**31 - 1)
  shifts: 30 - power + per_column * draw('random', int8, [NC], 0, 2)
  scale: multipliers / 2.0**shifts
  spread: min(sqrt(120 / 2.0**power / sqrt(C)), 255)
  min_val: lowest(TA) if clamp == NONE else output_zp if clamp == RELU else lowest(TA) + 37
  max_val: highest(TA) - (22 if clamp == BOTH else 0)
inputs:
  multiplier: int32[NC] = multipliers
  shift: int8[NC] = shifts
  output_zp: TA[1] = output_zp
outputs:
  output: TA[N, H, W]
attrs: {rounding_mode: [SINGLE_ROUND, DOUBLE_ROUND], min_val: TA, max_val: TA}
rules:
  one_scale_or_one_a_column: NC in [1, W]
  bounds_ordered: min_val <= max_val
data:
  # Most results land inside the output's range.
  - random:
      A: A_zp + uniform * spread
      B: B_zp + uniform * spread
      bias: ((lowest(TA) + 128 - output_zp) + uniform * 64) / scale
  - ties:
      A: A_zp
      bias: (lowest(TA) + 128 - output_zp + round(uniform * 127) + 0.5) / scale + jitter * coin
  - near_ties:
      A: A_zp + jitter
      B: B_zp + jitter
      bias: (lowest(TA) + 128 - output_zp + round(uniform * 127) + 0.5) / scale
  - whole_range: {bias: wide}
cases:
  - {N: 1, H: 35, C: 33, W: 37, A_zp: 3, B_zp: 17, per_column: true}
