op: exp2_shape
summary: Two to the power of each size.
extends: _shape
inputs:
  input: shape[length]
limits:
  input: 0..30
data: [extremes]
