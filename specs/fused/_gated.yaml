extends: [_any_shape, _fused]
derive:
  # Past the elements that one launch of a usual grid reaches.
  is_vast: product(shape) > 2**20
inputs:
  input: T[*shape]
outputs:
  output: T[*shape]
inplace: [input]
data:
  - random: {when: not is_vast}
  - wide: {when: not is_vast}
  - specials: {when: not is_vast}
  - to_saturation: {input: 12 * uniform, when: not is_vast}
  - past_exp: {input: 200 * uniform**3, when: not is_vast}
  - repeating: {input: small_repeating * 0.7, when: is_vast}
cases:
  - {shape: [2, 17, 33]}
  - {shape: [3, 3072]}
  - {shape: [1030, 1031], T: float16}
