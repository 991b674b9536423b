op: slice_shape
summary: Some of a shape's values.
extends: _shape
vary:
  length: [1..6, 16]
  start: {values: [0..5, 15], where: value < length}
  size: {values: [1..6, 16], where: start + value <= length}
inputs:
  input: shape[length]
  start: int32[1] = start
  size: int32[1] = size
outputs:
  output: shape[size]
rules:
  start_not_negative: start >= 0
  size_positive: size > 0
  range_inside: start + size <= length
