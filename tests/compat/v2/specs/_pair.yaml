vary:
  rank: 2..2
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
