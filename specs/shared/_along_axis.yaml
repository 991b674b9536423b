# One tensor shape, and one of its axes.
vary:
  rank: 1..6
  axis: range(rank)
  shape: {rank: rank, tails: [axis, -1]}
attrs: {axis: int32}
rules:
  axis_in_range: 0 <= axis < len(shape)
