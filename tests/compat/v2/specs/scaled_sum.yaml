op: scaled_sum
summary: The first tensor, plus a multiple of the second.
extends: _pair
ref: scaled_sum.py:reference
types:
  - {T: [int8, bfloat16]}
vary:
  times: {values: [1, 2, 3], when: is_float(T), where: value != 3}
derive:
  most: highest(T) / 4
attrs: [times]
needs:
  EXT-BF16: T == bfloat16
limits:
  input1: -most..most
  input2: {range: -most..most, then: input2, when: true}
data:
  - random
  - cancelling: {input1: small, input2: -small, when: rank > 0}
cover:
  - T, times
fast_paths:
  - {times: 2}
cases:
  - {T: int8, shape1: [2, 3], shape2: [1, 3]}
accuracy:
  - {when: is_float(T) and times == 1, ulp: 0.5, toward_zero: 1}
  - {when: is_float(T), bound: "2 * step", let: {step: "relative(abs(input1) + 2 * abs(input2), T)"}}
monotonic: true
