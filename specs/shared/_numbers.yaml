types:
  - {T: int32, profile: PRO-INT}
  - {T: [float32, float16], profile: PRO-FP}
  - {T: bfloat16, profile: EXT-BF16}
