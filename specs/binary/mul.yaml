op: mul
summary: The product of two broadcast tensors. int32 wraps, or with a shift rounds.
extends: _binary
types:
  - {T: [int8, int16], OUT: int32, profile: PRO-INT}
  - {T: int32, OUT: int32, profile: PRO-INT or PRO-FP}
  - {T: float32, OUT: float32, profile: PRO-FP}
  - {T: float16, OUT: float16, profile: PRO-FP}
  - {T: bfloat16, OUT: bfloat16, profile: EXT-BF16}
vary:
  shift: {values: [0, 1, 8, 15, 31, 32, 33, 47, 62, 63], when: T == int32}
derive:
  # The shifted product must fit in 32 bits.
  most: min(2.0**(31 + shift) - 2.0**shift, 2.0**62 - 2.0**20)
  half: (shift - 1) // 2
inputs:
  shift: int8[1] = shift
outputs:
  output: OUT[*shape]
limits:
  input2:
    range: -most / max(abs(input1), 1)..most / max(abs(input1), 1)
    when: shift > 0
data:
  - wide
  - extremes
  - ties:
      input1: (2 * small + 1) * 2**half
      input2: (2 * small + 1) * 2**(shift - 1 - half) + jitter * coin
      when: shift > 0
accuracy:
  - {ulp: 1, when: T == bfloat16, precision: arm}
  - {ulp: 0.5}
monotonic: true
