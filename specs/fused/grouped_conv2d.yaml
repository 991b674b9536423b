op: grouped_conv2d
summary: A 2-D convolution in which each run of channels has its own filters.
extends: [_fused, _grouped]
inputs:
  input: T[N, IH, IW, IC]
  weight: T[OC, KH, KW, group_in]
  bias: T[OC]
outputs:
  output: T[N, OH, OW, OC]
attrs: {groups: int32, pad: int32, stride: int32, dilation: int32}
data:
  - random: {input: assorted, weight: assorted, bias: assorted}
  # These sums are exact in any order and under every precision, so that each term shows.
  - whole_terms: {input: plus_minus, weight: "plus_minus * (row_ends | (chance < 24 / terms))", bias: small}
  - positive: {input: 0.125 + abs(assorted), weight: 0.125 + abs(assorted)}
  - large_terms: {input: 256, weight: "256 * (1 - position(weight.shape, 3) % 2 * 2)", when: group_in % 2 == 0}
  - not_finite: {input: "where(chance < 0.3 / terms, where(coin, nan, inf), assorted)", weight: plus_minus}
