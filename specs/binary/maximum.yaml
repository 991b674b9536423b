op: maximum
summary: The larger of each pair.
extends: [_binary, _numbers, _nan_mode]
attrs: {nan_mode: [PROPAGATE, IGNORE]}
data: [wide, close, all_negative]
cases:
  - {shape1: [17, 33], shape2: [17, 33]}
  - {shape1: [17, 33], shape2: [17, 33], nan_mode: IGNORE, T: [float32, float16, bfloat16]}
  - {shape1: [2, 3, 37], shape2: [1, 1, 1]}
  - {shape1: [1, 1, 1], shape2: [2, 3, 37]}
  - {shape1: [2, 3, 2, 19], shape2: [1, 1, 1, 19]}
  - {shape1: [17, 1], shape2: [1, 33]}
