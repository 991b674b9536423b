extends: [_any_shape, _floats]
inputs:
  input: T[*shape]
outputs:
  output: T[*shape]
inplace: [input]
data:
  - random
  - wide
  - specials
  - to_saturation: {input: 20 * uniform**3, when: is_float(T)}
monotonic: true
