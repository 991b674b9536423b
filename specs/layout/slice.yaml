op: slice
summary: A box cut out of a tensor.
extends: _moves
vary:
  rank: 1..6
  size: {rank: rank, tails: [-1]}
  start: {length: rank, each: [0, small]}
  rest: {length: rank, each: [0, small]}
derive:
  shape: "[start[k] + size[k] + rest[k] for k in range(rank)]"
inputs:
  input1: T[*shape]
  start: shape[len(shape)] = start
  size: shape[len(shape)] = size
outputs:
  output: T[*size]
rules:
  start_not_negative: start >= 0
  box_inside: (size > 0) & (start + size <= shape)
cases:
  - {size: [17, 33], start: [1, 18], rest: [2, 9]}
  - {size: [2, 3, 17], start: [1, 0, 0], rest: [1, 0, 0]}
  - {size: [3, 17], start: [0, 0], rest: [0, 0]}
