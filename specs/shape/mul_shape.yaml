op: mul_shape
summary: The product of two shapes.
extends: _shape_pair
limits:
  input2: -highest(int32) / max(abs(input1), 1)..highest(int32) / max(abs(input1), 1)
data:
  - random: {input1: wide}
