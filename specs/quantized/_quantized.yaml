# Each tensor stands for the real numbers (value - zero point) * scale.
extends: _binary
types:
  - {T: [uint8, int8, int16]}
vary:
  # These have few bits, so that decoding in float32 is exact and comparisons have one answer.
  scale1: [0.5, 0.0234375, 1.75, 1]
  input1_zp: zero_points(T)[1:] + [0]
  scale2: [0.109375, 0.5, 0.0234375, 1]
  input2_zp: zero_points(T)[::-1]
  power: [0, -27, 17]
derive:
  input1_scale: scale1 * 2.0**power
  input2_scale: scale2 * 2.0**power
rules:
  input_scales_positive: input1_scale > 0 and input2_scale > 0
  input_zero_points_fit: lowest(T) <= min(input1_zp, input2_zp) and max(input1_zp, input2_zp) <= highest(T)
data:
  - near_zero: {input1: input1_zp + small, input2: input2_zp + small}
  - alike:
      input2: input2_zp + (input1 - input1_zp) * input1_scale / input2_scale + jitter * coin
