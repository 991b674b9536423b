# TOSA does not ask that a wrong size on another axis be refused.
outputs:
  output: T[*reduced]
rules:
  same_rank: len(reduced) == len(shape)
  axis_reduced: reduced[axis] == 1
