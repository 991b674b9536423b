extends: _any_shape
inputs:
  input1: T[*shape]
outputs:
  output: T[*shape]
inplace: [input1]
data: [random, wide, specials]
