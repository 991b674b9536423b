op: sub_shape
summary: The difference of two shapes.
extends: _shape_pair
limits:
  input2: input1 - highest(int32)..input1 - lowest(int32)
