# A spec that extends this derives `terms`, the length of each sum, and `channels`, the outputs'.
types:
  - {T: int8, WT: int8, OUT: int32, acc_type: INT32, profile: PRO-INT}
  - {T: int8, WT: int4, OUT: int32, acc_type: INT32, profile: EXT-INT4}
  - {T: int16, WT: int8, OUT: int48, acc_type: INT48, profile: EXT-INT16}
  - {T: float32, WT: float32, OUT: float32, acc_type: FP32, profile: PRO-FP}
  - {T: float16, WT: float16, OUT: float16, acc_type: [FP32, FP16], profile: PRO-FP}
  - {T: bfloat16, WT: bfloat16, OUT: bfloat16, acc_type: FP32, profile: EXT-BF16}
  - {T: float8_e4m3, WT: float8_e4m3, OUT: float16, acc_type: FP16, profile: EXT-FP8E4M3}
  - {T: float8_e5m2, WT: float8_e5m2, OUT: float16, acc_type: FP16, profile: EXT-FP8E5M2}
vary:
  N: small
  one_bias: [false, true]
  input_zp: {values: zero_points(int8), when: T == int8}
  weight_zp: {values: zero_points(int8), when: WT == int8}
  local_bound: {values: [false, true], when: is_float(T)}
derive:
  is_fp8: is_float(T) and bits(T) == 8  # Its subnormals may not be flushed.
  BC: 1 if one_bias else channels
  # Keeps every partial sum within the accumulator, in any order.
  most: highest(OUT) // 2
  reach: most // (terms * 2**bits(T))
inputs:
  input: ""
  weight: ""
  bias: OUT[BC]
  input_zp: T[1] = input_zp
  weight_zp: WT[1] = weight_zp
rules:
  input_zero_point: T == int8 or input_zp == 0
  weight_zero_point: WT == int8 or weight_zp == 0
  stride_positive: min(stride) >= 1
limits:
  weight: {range: weight_zp - reach..weight_zp + reach, when: not is_float(T)}
  bias: {range: -most..most, when: not is_float(T)}
data:
  - random
  # These sums are exact under every precision, so that each term shows.
  - whole_terms:
      input: plus_minus
      weight: plus_minus * (row_ends | (chance < 8 / terms))
      bias: small
      when: T == float32 or acc_type == FP32
  - impulse: {input: positive, bias: zeros, when: is_float(T)}
  - largest_sums: {input: lowest + abs(small), weight: highest - abs(small), bias: small, when: not is_float(T)}
  - extremes: {when: not is_float(T)}
  - few_terms: {weight: "where(chance < 2 / terms, random, 0)", when: is_float(T)}
  - close: {bias: zeros, when: is_float(T)}
  - special_input: {input: "where(chance < 0.7 / terms, specials, random)", when: is_float(T)}
  - special_weights:
      weight: where(chance < 0.5 / terms, specials, random)
      bias: where(chance < 0.2, specials, random)
      when: is_float(T)
  # Each special value of the input meets each of the weights, in a pixel's last channel.
  - special_pairs:
      input: where(position(input.shape, -1) == input.shape[-1] - 1, special(T, position(input.shape, -2) + input.shape[-2] * position(input.shape, -3)), 0)
      weight: special(WT, position(weight.shape, 0) + position(weight.shape, -1))
      bias: zeros
      when: is_float(T) and product(kernel) == 1
  - tiny_input: {input: small * smallest_normal(T) * epsilon(T), weight: 256 * small, bias: zeros, when: is_fp8}
  - tiny_weights: {input: 256 * small, weight: small * smallest_normal(T) * epsilon(T), bias: zeros, when: is_fp8}
  - wide: {weight: "where(chance < 1 / terms, 0.25, 0)", bias: zeros, when: is_float(T)}
