op: add
summary: The sum of two broadcast tensors.
extends: _binary
types:
  - {T: int32, profile: PRO-INT or PRO-FP}
  - {T: [float32, float16], profile: PRO-FP}
  - {T: bfloat16, profile: EXT-BF16}
limits:
  input2: {range: lowest(T) - input1..highest(T) - input1, when: T == int32}
data:
  - wide
  - cancelling: {input1: close, input2: -close}
  - ties: {input2: "ulp(input1, T) * small / 2", when: is_float(T)}
  - extremes: {input1: small}
accuracy:
  - {ulp: 1, when: T == bfloat16, precision: arm}
  - {ulp: 0.5}
monotonic: true
