# One tensor, whose rows run along `axis`.
extends: _fused
vary:
  rank: 1..6
  axis: range(rank)
  shape: {rank: rank, tails: [axis, -1], rows: true}
derive:
  length: shape[axis]
  place: position(shape, axis)
  # A larger case gets only the data sets whose faults depend on its size.
  modest: product(shape) < 6000
inputs:
  input: T[*shape]
outputs:
  output: T[*shape]
attrs: {axis: int32}
rules:
  axis_in_range: -len(shape) <= axis < len(shape)
