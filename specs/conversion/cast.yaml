op: cast
summary: Another type. Floats round to even and saturate as integers; integers wrap.
extends: _any_shape
types:
  - {T: bool, OUT: [int8, int16, int32], profile: PRO-INT}
  - {T: int8, OUT: [bool, int16, int32], profile: PRO-INT}
  - {T: int16, OUT: [bool, int8, int32], profile: PRO-INT}
  - {T: int32, OUT: [bool, int8, int16], profile: PRO-INT}
  - {T: [int8, int16, int32], OUT: [float32, float16], profile: PRO-FP}
  - {T: [float32, float16], OUT: [int8, int16, int32], profile: PRO-FP}
  - {T: float32, OUT: float16, profile: PRO-FP}
  - {T: float16, OUT: float32, profile: PRO-FP}
  - {T: [int8, int16, int32, float32], OUT: bfloat16, profile: EXT-BF16}
  - {T: bfloat16, OUT: [int8, int16, int32, float32], profile: EXT-BF16}
  - {T: [float32, float16], OUT: float8_e4m3, profile: EXT-FP8E4M3}
  - {T: [float32, float16], OUT: float8_e5m2, profile: EXT-FP8E5M2}
  - {T: float8_e4m3, OUT: [float32, float16], profile: EXT-FP8E4M3}
  - {T: float8_e5m2, OUT: [float32, float16], profile: EXT-FP8E5M2}
  - {T: bfloat16, OUT: float8_e4m3, profile: EXT-BF16+EXT-FP8E4M3}
  - {T: bfloat16, OUT: float8_e5m2, profile: EXT-BF16+EXT-FP8E5M2}
  - {T: float8_e4m3, OUT: bfloat16, profile: EXT-BF16+EXT-FP8E4M3}
  - {T: float8_e5m2, OUT: bfloat16, profile: EXT-BF16+EXT-FP8E5M2}
inputs:
  input: T[*shape]
outputs:
  output: OUT[*shape]
derive:
  between_floats: is_float(T) and is_float(OUT)
limits:
  input: {then: "where(input == input, input, 0.5)", when: is_float(T) and not is_float(OUT)}
data:
  - random
  - wide
  - specials
  - edges: {when: T != bool}
  - halves: {when: is_float(T) and not is_float(OUT)}
  - at_the_ends:
      input: where(coin, lowest(OUT), highest(OUT)) * (1 + uniform**3 / 8)
      when: bits(OUT) > 1 and highest(OUT) < highest(T)
  - near_ties:
      input: >
        rounded(wide, OUT) + ulp(rounded(wide, OUT), OUT) / 2
        + jitter * (ulp(wide, T) if is_float(T) else 1)
      when: is_float(OUT) and bits(T) >= bits(OUT)
  - at_the_smallest: {input: 2 * smallest_normal(OUT) * uniform**3, when: between_floats}
  - any_nans: {when: between_floats}
accuracy:
  # Rounding toward zero is allowed too.
  - {when: is_float(T) and is_float(OUT), ulp: 0.5, toward_zero: 1, exact_at_specials: true}
  - {ulp: 0.5}
monotonic: true
