op: add_shape
summary: The sum of two shapes.
extends: _shape_pair
limits:
  input2: lowest(int32) - input1..highest(int32) - input1
