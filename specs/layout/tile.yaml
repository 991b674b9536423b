op: tile
summary: A tensor repeated along each axis.
extends: _moves
vary:
  rank: 1..6
  shape: {rank: rank, tails: [-1]}
  multiples: {length: rank, each: small}
inputs:
  input1: T[*shape]
  multiples: shape[len(shape)] = multiples
outputs:
  output: T[*[shape[k] * multiples[k] for k in range(len(shape))]]
cases:
  - {shape: [17, 19], multiples: [2, 3]}
  - {shape: [5, 1], multiples: [1, 33]}
