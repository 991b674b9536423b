op: max_pool2d
summary: The largest value in each window of an NHWC tensor.
extends: [_pool, _nan_mode]
types:
  - {T: int8, profile: PRO-INT}
  - {T: int16, profile: EXT-INT16}
  - {T: [float32, float16], profile: PRO-FP}
  - {T: bfloat16, profile: EXT-BF16}
  - {T: float8_e4m3, profile: EXT-FP8E4M3}
  - {T: float8_e5m2, profile: EXT-FP8E5M2}
attrs: {kernel: int32, stride: int32, pad: int32, nan_mode: [PROPAGATE, IGNORE]}
data:
  - random
  - late_peak: {input: "where(last, positive, all_negative)"}
  - close
  - wide: {when: is_float(T)}
  - rare_specials
  - runs
  - lowest
  - nan_or_least: {input: "where(coin, nan, -inf)", when: is_float(T)}
