op: leaky_relu
summary: Each element, times alpha if it is below zero.
ref: leaky_relu.py:reference
types:
  - {T: [float32, float16]}
vary:
  rank: 1..4
  shape: {rank: rank, tails: [-1]}
  alpha: [0.125, 0.75]
inputs:
  input: T[*shape]
outputs:
  output: T[*shape]
attrs: [alpha]
rules:
  alpha_positive: alpha > 0
data: [random, all_negative, specials]
accuracy: {ulp: 0.5}
