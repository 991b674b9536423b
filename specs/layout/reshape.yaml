op: reshape
summary: The same elements, in order, in another shape.
extends: _moves
vary:
  rank: 0..6
  shape1: {rank: rank, tails: [-1]}
  new_rank: {values: 0..6, where: value > 0 or rank == 0}
  first: [0, 1]
derive:
  # The size's prime factors are dealt out to the new axes, starting at `first`.
  primes: factors(product(shape1))
  shape: "[product(primes[(k - first) % new_rank::new_rank]) for k in range(new_rank)]"
inputs:
  input1: T[*shape1]
  shape: shape[len(shape)] = shape
outputs:
  output: T[*shape]
rules:
  same_size: product(shape1) == product(shape)
cases:
  - {shape1: [17, 33], shape: [33, 17]}
  - {shape1: [1, 1], shape: []}
