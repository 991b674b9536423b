op: argmax
summary: The index of the first largest value along an axis.
extends: _extreme
types:
  - {T: int8, profile: PRO-INT}
  - {T: int16, profile: EXT-INT16}
  - {T: [float32, float16], profile: PRO-FP}
  - {T: bfloat16, profile: EXT-BF16}
  - {T: float8_e4m3, profile: EXT-FP8E4M3}
  - {T: float8_e5m2, profile: EXT-FP8E5M2}
derive:
  sign: 1
outputs:
  output: int32[*shape[:axis], *shape[axis:][1:]]
data: [small]
accuracy: exact
monotonic: false
