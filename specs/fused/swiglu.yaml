op: swiglu
summary: The SiLU of one tensor times another.
extends: [_any_shape, _fused]
derive:
  # Past the elements that one launch of a usual grid reaches.
  is_vast: product(shape) > 2**20
inputs:
  gate: T[*shape]
  up: T[*shape]
outputs:
  output: T[*shape]
inplace: [gate, up]
data:
  - random: {when: not is_vast}
  - wide: {up: uniform, when: not is_vast}
  - special_gate: {gate: specials, when: not is_vast}
  - to_saturation: {gate: 12 * uniform, when: not is_vast}
  - past_exp: {gate: 200 * uniform**3, when: not is_vast}
  - wide_up: {gate: uniform, up: wide, when: not is_vast}
  # The product of the two passes float16's range, and the result does not.
  - large_up: {gate: -2 - 4 * abs(uniform), up: 60000 * uniform, when: not is_vast}
  - large_both: {gate: 240 * uniform, up: 240 * uniform, when: not is_vast}
  - repeating: {gate: small_repeating * 0.7, up: -small_repeating, when: is_vast}
cases:
  - {shape: [2, 17, 33]}
  - {shape: [2, 4100]}
  - {shape: [1030, 1031], T: float16}
