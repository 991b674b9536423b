# Two tensors of equal rank, either of which may be broadcast along any axis.
vary:
  rank: 0..6
  shape: {rank: rank, tails: [-1]}
broadcast: [input1, input2]
inputs:
  input1: T[*shape1]
  input2: T[*shape2]
outputs:
  output: T[*shape]
inplace: [input1, input2]
rules:
  same_rank: len(shape1) == len(shape2)
  broadcastable: all(shape1[k] == shape2[k] or 1 in [shape1[k], shape2[k]] for k in range(len(shape1)))
  output_shape: shape == [max(shape1[k], shape2[k]) for k in range(len(shape1))]
data: [random, specials]
cases:  # Libraries keep a kernel for each of these, in every type.
  - {shape1: [17, 33], shape2: [17, 33]}
  - {shape1: [2, 3, 37], shape2: [1, 1, 1]}
  - {shape1: [1, 1, 1], shape2: [2, 3, 37]}
  - {shape1: [2, 3, 2, 19], shape2: [1, 1, 1, 19]}
  - {shape1: [17, 1], shape2: [1, 33]}
