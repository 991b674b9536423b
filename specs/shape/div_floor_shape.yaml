op: div_floor_shape
summary: The quotient of two shapes, rounded down.
extends: _shape_pair
limits:
  input1: 0..highest(int32)
  input2: 1..highest(int32)
data:
  - extremes: {input2: wide}
  - near_multiples: {input1: input2 * (wide >> 16) + jitter, input2: wide >> 16}
