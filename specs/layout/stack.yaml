op: stack
summary: Tensors of equal shape joined along a new axis.
extends: _moves
types:
  - {T: [bool, int8, uint8, int16, int32, float32, float16, bfloat16]}
vary:
  rank: 0..5
  axis: 0..rank
  shape: {rank: rank, tails: [-1]}
  count: {values: [2, 1, 3, 4, 5], up_to: 64}
derive:
  shapes: "[shape] * count"
inputs:
  input1: T[*each] for each in shapes
outputs:
  output: T[*shapes[0][:axis], len(shapes), *shapes[0][axis:]]
attrs: {axis: int32}
rules:
  has_inputs: len(shapes) > 0
  axis_in_range: 0 <= axis <= len(shapes[0])
  same_shapes: all(each == shapes[0] for each in shapes)
cover:
  - T, axis == rank, count
cases:
  - {shape: [17, 33], axis: 1, count: 3}
