op: pad
summary: A tensor surrounded with a constant.
extends: _moves
vary:
  rank: 1..6
  shape: {rank: rank, tails: [-1]}
  before: {length: rank, each: [0, small]}
  after: {length: rank, each: [0, small]}
  fill: [RANDOM, ZERO, SPECIAL]
derive:
  padding: "[after[k // 2] if k % 2 else before[k // 2] for k in range(2 * rank)]"
  value: 0 if fill == ZERO else draw('random' if fill == RANDOM else 'specials', T, [1])
inputs:
  input1: T[*shape]
  padding: shape[2 * len(shape)] = padding
  pad_const: T[1] = value
outputs:
  output: T[*[padding[2 * k] + shape[k] + padding[2 * k + 1] for k in range(len(shape))]]
rules:
  padding_not_negative: padding >= 0
cases:
  - {shape: [17, 33], before: [1, 18], after: [2, 9]}
  - {shape: [2, 5, 6, 3], before: [0, 1, 1, 0], after: [0, 1, 1, 0]}
  - {shape: [2, 5, 6, 3], before: [0, 0, 0, 0], after: [0, 0, 0, 5]}
  - {shape: [3, 17], before: [0, 0], after: [0, 0]}
