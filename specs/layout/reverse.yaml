op: reverse
summary: The elements in the opposite order along one axis.
extends: [_moves, _along_axis]
inputs:
  input1: T[*shape]
outputs:
  output: T[*shape]
