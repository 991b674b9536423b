extends: _moves
types:
  - {T: [int8, int16, int32], profile: PRO-INT}
  - {T: [float32, float16], profile: PRO-FP}
  - {T: bfloat16, profile: EXT-BF16}
  - {T: float8_e4m3, profile: EXT-FP8E4M3}
  - {T: float8_e5m2, profile: EXT-FP8E5M2}
vary:
  N: small
  C: tails
  W: tails
data:
  - specials: {indices: highest - abs(small)}
  - wide: {indices: random, when: is_float(T)}
  - first_and_last: {indices: extremes}
cases:
  - {N: 17, W: 19, C: 2}
