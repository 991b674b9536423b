# A spec that extends this derives `natural`: the output scale at which few results saturate.
extends: _quantized
vary:
  scale1: [0.1, 0.5, 0.0234375, 1]
  scale2: [0.0173, 0.5, 1.75, 1]
  headroom: [1, 0.25, 3]
  output_zp: zero_points(T)[2:] + zero_points(T)[:2]
derive:
  output_scale: rounded(natural * headroom, float32)
attrs: [input1_scale, input1_zp: int32, input2_scale, input2_zp: int32, output_scale, output_zp: int32]
rules:
  output_scale_positive: output_scale > 0
  output_zero_point_fits: lowest(T) <= output_zp <= highest(T)
# Half a step for any rounding to nearest, 1/16 for a fixed-point multiplier, and float32's error.
accuracy:
  when: true
  bound: 1 / 2 + 1 / 16 + 2**(bits(T) - 20)
