op: dim
summary: The size of one of a tensor's axes, as a shape.
extends: _along_axis
types:
  - {T: [int8, int32, float32, float16], profile: EXT-SHAPE}
vary:
  shape: {rank: rank, tails: [axis]}
inputs:
  input1: T[*shape]
outputs:
  output: shape[1]
data: [random, zeros]
accuracy: exact
