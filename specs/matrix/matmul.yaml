op: matmul
summary: A batch of matrix products. int8 operands have zero points.
extends: _matrix
types:
  - {T: int8, OUT: int32, profile: PRO-INT}
  - {T: int16, OUT: int48, profile: EXT-INT16}
  - {T: float32, OUT: float32, profile: PRO-FP}
  - {T: float16, OUT: [float32, float16], profile: PRO-FP}
  - {T: bfloat16, OUT: float32, profile: EXT-BF16}
  - {T: float8_e4m3, OUT: float16, profile: EXT-FP8E4M3}
  - {T: float8_e5m2, OUT: float16, profile: EXT-FP8E5M2}
vary:
  A_zp: {values: zero_points(int8), when: T == int8}
  B_zp: {values: zero_points(int8), when: T == int8}
derive:
  is_fp8: is_float(T) and bits(T) == 8  # Its subnormals may not be flushed.
  # Keeps every partial sum within the accumulator, in any order.
  reach: highest(OUT) // (C * 2**bits(T))
inputs:
  A: T[N, H, C]
  B: T[N, C, W]
  A_zp: T[1] = A_zp
  B_zp: T[1] = B_zp
outputs:
  output: OUT[N, H, W]
rules:
  zero_points: T == int8 or A_zp == B_zp == 0
limits:
  B: {range: B_zp - reach..B_zp + reach, when: not is_float(T)}
data:
  - random
  # These sums are exact under every precision, so that each term shows.
  - whole_terms:
      A: plus_minus
      B: plus_minus * ((position(B.shape, 1) % max(C // 2, 1) == 0) | (chance < 8 / C) | last)
      when: is_float(T) and not is_fp8
  - impulse: {A: positive, when: is_float(T)}
  - largest_sums:
      A: lowest + abs(small)
      B: where(position(B.shape, 2) % 2, highest, lowest) + jitter
      when: not is_float(T)
  - extremes: {when: not is_float(T)}
  - few_terms: {B: "where(chance < 2 / C, random, B_zp)"}
  - positive: {when: is_float(T)}
  - close: {when: is_float(T)}
  - special_A: {A: "where(chance < 0.7 / C, specials, random)", when: is_float(T)}
  - special_B: {B: "where(chance < 0.7 / C, specials, random)", when: is_float(T)}
  # Each special value meets each other one, in the last term of its sum.
  - special_pairs:
      A: where(position(A.shape, 2) == C - 1, special(T, position(A.shape, 1)), 0)
      B: where(position(B.shape, 1) == C - 1, special(T, position(B.shape, 2)), 0)
  - tiny_A: {A: small * smallest_normal(T) * epsilon(T), B: 256 * small, when: is_fp8}
  - tiny_B: {A: 256 * small, B: small * smallest_normal(T) * epsilon(T), when: is_fp8}
  - wide: {B: "where(chance < 1 / C, 0.25, 0)", when: is_float(T)}
cases:
  - {N: 2, H: 17, C: 19, W: 33}
  - {N: 1, H: 32, C: 131, W: 32}
  - {N: 1, H: 67, C: 65, W: 69, T: [int8, float32]}
  - {N: 1, H: 2, C: 4099, W: 3, T: [int8, int16]}  # Sums past 2**24.
  - {N: 1, H: 2, C: 4096, W: 9, T: float32}
accuracy:
  dot_product:
    length: C
    accumulator: OUT
    input:
      A: position(A.shape, 2)
    weight:
      B: position(B.shape, 1)
