op: identity
summary: A copy.
extends: [_moves, _any_shape, _every_type]
inputs:
  input1: T[*shape]
outputs:
  output: T[*shape]
inplace: [input1]
