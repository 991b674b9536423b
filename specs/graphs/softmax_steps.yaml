graph: softmax_steps
summary: Softmax along the last axis, from TOSA's operators.
types:
  - {T: [float32, float16], profile: PRO-FP}
vary:
  N: [1, 3]
  C: {values: [2, 8, 17], up_to: 257}
inputs:
  x: T[N, C]
  no_shift: int8[1] = 0
steps:
  - peak = reduce_max(x, axis=1, nan_mode=PROPAGATE) -> T[N, 1]
  - centred = sub(x, peak) -> T[N, C]
  - powers = exp(centred) -> T[N, C]
  - total = reduce_sum(powers, axis=1) -> T[N, 1]
  - inverse = reciprocal(total) -> T[N, 1]
  - y = mul(powers, inverse, no_shift) -> T[N, C]
outputs: [y]
data:
  - random
  - large: {x: 500 + random}
