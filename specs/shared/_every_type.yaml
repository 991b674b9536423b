types:
  - {T: [bool, int8, int16, int32], profile: PRO-INT or PRO-FP}
  - {T: int4, profile: EXT-INT4}
  - {T: int48, profile: EXT-INT16}
  - {T: [float32, float16], profile: PRO-FP}
  - {T: bfloat16, profile: EXT-BF16}
  - {T: float8_e4m3, profile: EXT-FP8E4M3}
  - {T: float8_e5m2, profile: EXT-FP8E5M2}
