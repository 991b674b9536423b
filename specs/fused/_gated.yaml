extends: [_any_shape, _fused]
inputs:
  input: T[*shape]
outputs:
  output: T[*shape]
inplace: [input]
data:
  - random
  - wide
  - specials
  - to_saturation: {input: 12 * uniform}
  - past_exp: {input: 200 * uniform**3}
cases:
  - {shape: [2, 17, 33]}
  - {shape: [3, 3072]}
