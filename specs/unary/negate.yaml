op: negate
summary: The opposite of each element. int8 moves between two zero points, and saturates.
extends: _unary
types:
  - {T: [int8, int16, int32], profile: PRO-INT}
  - {T: [float32, float16], profile: PRO-FP}
  - {T: bfloat16, profile: EXT-BF16}
vary:
  input1_zp: {values: zero_points(int8), when: T == int8}
  output_zp: {values: zero_points(int8), when: T == int8}
inputs:
  input1_zp: T[1] = input1_zp
  output_zp: T[1] = output_zp
rules:
  input_zero_point: T == int8 or input1_zp == 0
  output_zero_point: T == int8 or output_zp == 0
limits:
  input1: {range: -highest(T)..highest(T), when: T == int32}
accuracy: exact
monotonic: true
