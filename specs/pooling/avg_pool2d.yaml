op: avg_pool2d
summary: The mean of each window of an NHWC tensor. Padding does not count.
extends: _pool
types:
  - {T: int8, acc_type: INT32, profile: PRO-INT}
  - {T: int16, acc_type: INT32, profile: EXT-INT16}
  - {T: float32, acc_type: FP32, profile: PRO-FP}
  - {T: float16, acc_type: [FP32, FP16], profile: PRO-FP}
  - {T: bfloat16, acc_type: FP32, profile: EXT-BF16}
  - {T: float8_e4m3, acc_type: FP16, profile: EXT-FP8E4M3}
  - {T: float8_e5m2, acc_type: FP16, profile: EXT-FP8E5M2}
vary:
  input_zp: {values: zero_points(int8), when: T == int8}
  output_zp: {values: zero_points(int8), when: T == int8}
derive:
  # Keeps every partial sum within the accumulator, in any order.
  most: highest(acc_type) / (2 * KH * KW)
inputs:
  input_zp: T[1] = input_zp
  output_zp: T[1] = output_zp
attrs:
  kernel: int32
  stride: int32
  pad: int32
  acc_type: [INT16, INT32, INT48, FP16, BF16, FP32]
rules:
  input_zero_point: T == int8 or input_zp == 0
  output_zero_point: T == int8 or output_zp == 0
limits:
  input: -most..most
data:
  - random
  - largest_sums: {input: highest * (0.75 + uniform / 8)}
  - positive
  - ties: {input: input_zp + small, when: not is_float(T)}
  - impulse: {input: impulse * KH * KW, when: is_float(T)}
  - runs
  - rare_specials: {when: is_float(T)}
  - close
  - wide: {when: is_float(T)}
accuracy:
  dot_product:
    length: kernel[0] * kernel[1]
    accumulator: acc_type
    input:
      input: >
        (position(input.shape, 1) % kernel[0] * kernel[1] + position(input.shape, 2) % kernel[1]) * C
        + position(input.shape, 3)
