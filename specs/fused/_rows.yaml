# One tensor, whose rows run along its last axis.
extends: _fused
vary:
  rank: 0..3
  outer: {rank: rank}
  C: tails
derive:
  modest: product(outer) * C < 30000
inputs:
  input: T[*outer, C]
