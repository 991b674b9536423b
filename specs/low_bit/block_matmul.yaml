op: block_matmul
summary: A matrix product with narrow weights, which share a scale in each block of a row.
extends: _block_product
types:
  - {T: float32, TW: [uint4, uint8], TS: float32}
  - {T: float16, TW: [uint4, uint8], TS: float16}
  - {T: bfloat16, TW: [uint4, uint8], TS: bfloat16}
  - {T: [float32, float16, bfloat16], TW: [float4_e2m1, float8_e4m3], TS: float8_e8m0}
  - {T: [float32, float16, bfloat16], TW: float4_e2m1, TS: float8_e4m3}
  - {T: [float32, float16, bfloat16], TW: float8_e4m3, TS: float32}
vary:
  block: "[32, 16, 64, 128, 256, 512] if not is_float(TW) else [32] if TS == float8_e8m0 else [16] if TS == float8_e4m3 else [128]"
  blocks: {values: [1, 2, 3, 4, 5], up_to: 129}
  # The weights that the last block lacks.
  short: [0, 1, block // 2, block - 1]
  zero_pointed: {values: [false, true], when: not is_float(TW)}
derive:
  K: blocks * block - short
  B: -(-K // block)
  signed: TS != float8_e8m0
  top: 4 if TW == float4_e2m1 else 8 if TW == uint4 else 256
  zeros_at: 0 if is_float(TW) else draw('random', TW, [N, 1]) if zero_pointed else 2**bits(TW) // 2
  # Among e4m3's codes, those that keep sums exact.
  whole_weights: draw('small', TW, [N, K]) * 64 if TW == float8_e4m3 else from_bits(any_codes, TW)
  # Decoded weights stay within T, and sums within float32.
  most: min(highest(T) / (2 * top), 2.0**100)
inputs:
  input: T[M, K]
  weight: TW[N, K]
  scales: TS[N, B]
  zero_points: TW[N, B] if zero_pointed and not is_float(TW)
outputs:
  output: T[M, N]
attrs: {block: int32}
rules:
  block_positive: block >= 1
  one_scale_a_block: block < 1 or B == -(-K // block)
limits:
  weight: {then: "where(finite(weight), weight, 1)"}
  scales: {range: -most..most, then: "where(finite(scales), scales, 1)"}
data:
  - whole_terms: {input: plus_minus, weight: whole_weights, scales: whole_scales}
  - held_in_8_bits: {input: "held * alternate * (chance < 64 / K)", weight: "from_bits(255 - any_codes, TW)", scales: usual_scales}
  - random: {input: assorted, weight: "from_bits(any_codes, TW)", scales: usual_scales}
  - every_code: {input: "held * (column == (position([M, K], 0) + draw('random', int32, [1])) % K)", weight: "from_bits(every_code, TW)", scales: usual_scales}
  - scales_apart: {input: "assorted * (column // block == (B - 1 - position([M, K], 0)) % B)", weight: "from_bits(any_codes, TW)", scales: wild_scales}
  - past_int16: {input: 512 * held + 0 * column, weight: "where(position([N, K], 0) % 2, highest, lowest)", scales: whole_scales / 64}
  - one_weight: {input: assorted, weight: "where(row_peak, from_bits(any_codes, TW), zeros_at)", scales: usual_scales, zero_points: zeros_at}
  - inputs_apart: {input: "few_in_row * 2**round(5 * per_block(uniform, 32) + 4 * row_level)", weight: "from_bits(any_codes, TW)", scales: usual_scales}
  - tiny_scales:
      input: 2**14 * held * row_peak
      weight: from_bits(any_codes, TW)
      scales: whole_scales * (2.0**-18 if T == float16 and not signed else top * 2.0**-17 if T == float16 and TS != float8_e4m3 else top * smallest_normal(TS) / (8 if signed else 1))
  - large_scales: {input: "few_in_row / 16", weight: "from_bits(any_codes, TW)", scales: "usual_scales * top * min(most, highest(TS)) / 4"}
  - not_finite: {input: "where(any_peak & (row_level > 0.3), nan, assorted)", weight: "from_bits(any_codes, TW)", scales: usual_scales, when: modest}
cover:
  - types, zero_pointed, short > 0, blocks > 2
  - TW, M > 16, N > 16, blocks > 1
cases:
  - {M: 32, K: 128, N: 257, zero_pointed: true}
  - {M: 67, K: 448, N: 35}
  # The depths of real layers.
  - {M: 1, K: 4096, N: 8, zero_pointed: true}
  - {M: 4, K: 2880, N: 16}
