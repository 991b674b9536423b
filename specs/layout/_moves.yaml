# For operators that move elements and leave their values alone.
types:
  - {T: bool, profile: PRO-INT or PRO-FP}
  - {T: [int8, int16, int32], profile: PRO-INT}
  - {T: [float32, float16], profile: PRO-FP}
  - {T: bfloat16, profile: EXT-BF16}
  - {T: float8_e4m3, profile: EXT-FP8E4M3}
  - {T: float8_e5m2, profile: EXT-FP8E5M2}
data:
  - random
  - specials
  - wide: {when: is_float(T)}
accuracy: exact
monotonic: true
