op: swiglu
summary: The SiLU of one tensor times another.
extends: [_any_shape, _fused]
inputs:
  gate: T[*shape]
  up: T[*shape]
outputs:
  output: T[*shape]
inplace: [gate, up]
data:
  - random
  - wide: {up: uniform}
  - special_gate: {gate: specials}
  - to_saturation: {gate: 12 * uniform}
  - past_exp: {gate: 200 * uniform**3}
  - wide_up: {gate: uniform, up: wide}
  # The product of the two passes float16's range, and the result does not.
  - large_up: {gate: -2 - 4 * abs(uniform), up: 60000 * uniform}
  - large_both: {gate: 240 * uniform, up: 240 * uniform}
cases:
  - {shape: [2, 17, 33]}
  - {shape: [2, 4100]}
