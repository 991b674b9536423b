# One tensor, whose rows run along its last axis.
extends: _fused
vary:
  rank: 0..3
  outer: {rank: rank, tails: [-1]}
  C: {values: tails, where: value > 1}  # A row of one would hide faults on the other axes.
derive:
  modest: product(outer) * C < 6000
inputs:
  input: T[*outer, C]
fast_paths:
  - {C: 1}
