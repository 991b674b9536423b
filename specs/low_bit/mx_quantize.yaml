op: mx_quantize
summary: Runs of 32 values as narrow floats that share a power of two, as OCP's MX formats hold them.
types:
  - {T: [float32, float16, bfloat16], TE: [float4_e2m1, float6_e2m3, float6_e3m2, float8_e4m3, float8_e5m2]}
vary:
  rank: 0..3
  outer: {rank: rank, tails: [-1]}
  blocks: {values: [1, 2, 3, 4, 5, 9], up_to: 1025}
  scale_rule: [FLOOR, CEIL]
derive:
  K: 32 * blocks
  B: K // 32
  # Each block has its largest element at another place.
  peak: position([*outer, K], -1) % 32 == per_block(draw('random', uint8, [*outer, K], 0, 31), 32)
  power: 2.0**per_block(draw('random', int8, [*outer, K], -6, 0), 32)
  codes: draw('random', uint8, [*outer, K])
inputs:
  input: T[*outer, K]
outputs:
  elements: TE[*outer, K]
  scales: float8_e8m0[*outer, B]
attrs: {scale_rule: [FLOOR, CEIL]}
rules:
  whole_blocks: K % 32 == 0
  one_scale_a_block: B == K // 32
limits:
  input: {then: "where(finite(input), input, 1)"}
data:
  - blocks_apart: {input: "assorted * 2**round(12 * per_block(uniform, 32))"}
  # Halfway between two codes, and the values of T next to that.
  - ties: {input: "power * where(peak, plus_minus * highest(TE), (from_bits(codes, TE) + from_bits(codes + 1, TE)) / 2 * (1 + jitter * coin * epsilon(T) / 2))"}
  - every_code: {input: "power * where(peak, highest(TE), from_bits(codes, TE))"}
  # The largest lies at a power of two, at the largest code or halfway past it, or next to those.
  - largest_at_an_edge: {input: "power / 2 * where(peak, plus_minus * where(coin, 2**floor(log2(highest(TE))), highest(TE) + coin * ulp(highest(TE), TE) / 2) * (1 + jitter * epsilon(T) / 1.5), uniform * highest(TE) / 4)"}
  - saturating: {input: "power * plus_minus * (2 - abs(assorted) / 4)"}
  - lone_values: {input: "where(peak & per_block(coin, 32), assorted, 0 * assorted)"}
  - subnormal_blocks: {input: "assorted * smallest_normal(T) * 2**round(14 * per_block(uniform, 32) + 4)"}
  - vast_blocks: {input: "uniform * highest(T) * power"}
  - wide
  - specials
cover:
  - types, scale_rule
cases:
  - {outer: [5], K: 416, scale_rule: FLOOR}
  - {outer: [5], K: 416, scale_rule: CEIL}
data_per_case: 6
accuracy: {flushes: false}
