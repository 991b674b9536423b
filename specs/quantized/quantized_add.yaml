op: quantized_add
summary: The sum of two quantised tensors, rounded and saturated.
extends: _quantized_result
derive:
  natural: input1_scale + input2_scale
cases:
  # Output scales so fine that a fixed-point kernel shifts left, and so coarse that few steps remain.
  # With equal scales, a sum is zero or saturates.
  - {shape1: [3, 67], shape2: [3, 67], scale1: 0.5, scale2: 0.5, headroom: 2.0**-28}
  - {shape1: [3, 67], shape2: [3, 67], scale1: 0.5, scale2: 0.5, headroom: 2.0**-12}
  - {shape1: [3, 67], shape2: [3, 67], scale1: 0.5, scale2: 0.5, headroom: 64}
