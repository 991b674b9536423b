op: gguf_matmul
summary: A matrix product with weights in GGUF's blocks, as float32.
extends: _block_product
types:
  - {T: [float32, float16], format: [Q4_0, Q8_0, Q4_K, Q6_K, MXFP4]}
vary:
  blocks: {values: "[1, 2, 3, 4, 5, 8, 9] if gguf_block(format)[0] == 32 else [1, 2, 3]", up_to: 129}
derive:
  K: blocks * gguf_block(format)[0]
  B: K // gguf_block(format)[0]
  row_bytes: B * gguf_block(format)[1]
  signed: format != MXFP4
  top: 8 if format in [Q4_0, MXFP4] else 128 if format == Q8_0 else 1024 if format == Q4_K else 4096
  zero_code: 8 if format == Q4_0 else 32 if format == Q6_K else 0
  end_codes: where(position([N, K], 0) % 2, 127 if format == Q8_0 else 7 if format == MXFP4 else 63, 128 if format == Q8_0 else 15 * (format == MXFP4)) + 0 * every_code
  fine: draw('random', uint8, [N, K // 16])
  # Powers of two keep the sums exact.
  whole_fine: 2**draw('random', uint8, [N, K // 16], 3, 5)
  minima: draw('assorted', float32, [N, B], -2, 2) / 128
inputs:
  input: T[M, K]
  weight: uint8[N, row_bytes]
outputs:
  output: float32[M, N]
attrs: {format: [Q4_0, Q8_0, Q4_K, Q6_K, MXFP4]}
rules:
  whole_blocks: K % gguf_block(format)[0] == 0
  row_holds_the_blocks: row_bytes == K // gguf_block(format)[0] * gguf_block(format)[1]
limits:
  weight: {then: "gguf_within(format, weight, 2.0**15 / top if T == float16 else 2.0**100)"}
data:
  - whole_terms: {input: plus_minus, weight: "gguf(format, any_codes, whole_scales, whole_fine, whole_scales * 4)"}
  - held_in_8_bits: {input: "held * alternate * (chance < 64 / K)", weight: "gguf(format, 255 - any_codes, usual_scales, fine, minima)"}
  - random: {input: assorted, weight: "gguf(format, any_codes, usual_scales, fine, minima)"}
  - every_code: {input: "held * (column == (position([M, K], 0) + draw('random', int32, [1])) % K)", weight: "gguf(format, every_code, usual_scales, fine, minima)"}
  - scales_apart: {input: "assorted * (column // 32 == draw('random', int32, [M, 1], 0, K // 32 - 1))", weight: "gguf(format, any_codes, wild_scales, fine, signs * wild_scales)"}
  - past_int16: {input: 2048 * held + 0 * column, weight: "gguf(format, end_codes, whole_scales, 127, 0)"}
  - one_weight: {input: assorted, weight: "gguf(format, where(one_per_row([N, K], 1), any_codes, zero_code), usual_scales, fine, 0)"}
  - inputs_apart: {input: "few_in_row * 2**round(5 * per_block(uniform, 32) + 4 * row_level)", weight: "gguf(format, any_codes, usual_scales, fine, minima)"}
  - tiny_scales:
      input: 2**14 * held * row_peak
      weight: gguf(format, any_codes, whole_scales * top * (2.0**-17 if signed or T == float16 else 2.0**-127), fine, whole_scales * top * 2.0**-17)
  - large_scales:
      input: few_in_row
      weight: gguf(format, any_codes, usual_scales * (2.0**13 if T == float16 else 2.0**14 * top if signed else 2.0**90), fine, 128 * minima)
  - not_finite: {input: "where(any_peak & (row_level > 0.3), nan, assorted)", weight: "gguf(format, any_codes, usual_scales, fine, minima)", when: modest}
cover:
  - types, M > 16, N > 16, blocks > 2
cases:
  - {M: 32, K: 256, N: 257}
  - {M: 67, K: 512, N: 35}
  - {M: 3, K: 2304, N: 16}
  # The depths of real layers.
  - {M: 1, K: 4096, N: 8}
  - {M: 4, K: 11008, N: 4}
