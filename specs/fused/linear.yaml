op: linear
summary: A dense layer, with its bias and activation.
extends: _fused
vary:
  M: tails
  K: tails
  N: tails
  activation: [NONE, RELU, GELU]
derive:
  modest: (M + N) * K < 20000 and M * N < 5000
inputs:
  input: T[M, K]
  weight: T[N, K]
  bias: T[N]
outputs:
  output: T[M, N]
attrs: {activation: [NONE, RELU, GELU]}
data:
  - random: {input: assorted, weight: assorted * 2 / sqrt(K), bias: assorted}
  # These sums are exact in any order and under every precision, so that each term shows.
  - whole_terms: {input: plus_minus, weight: "plus_minus * (row_ends | (chance < 512 / K))", bias: small}
  - few_terms: {input: assorted, weight: few_in_row, bias: assorted / 8}
  - positive: {input: 0.125 + abs(assorted), weight: 0.125 + abs(assorted)}
  # Products and partial sums pass float16's range, and the result does not.
  - large_terms:
      input: 256
      weight: where(position([N, K], 1) < K // 2, 256, where(position([N, K], 1) < K // 2 * 2, -256, 0)) + small * row_ends
      when: modest
  - large_results: {input: 40 * assorted, weight: few_in_row * 8, bias: 100 * assorted, when: modest}
  - tiny_products: {input: assorted / 4096, weight: abs(assorted) / 512, bias: zeros, when: modest}
  - bias_alone: {input: 0, bias: 12 * uniform, when: modest}
  - infinite_input: {input: "where(any_peak & (row_level > 0), inf, assorted)", weight: plus_minus, when: activation == NONE and modest}
  # Each special value meets each other one, in the last term of its sum.
  - special_pairs:
      input: where(position([M, K], 1) == K - 1, special(T, position([M, K], 0)), 0)
      weight: where(position([N, K], 1) == K - 1, special(T, position([N, K], 0)), 0)
      bias: zeros
      when: activation == NONE and modest
cover:
  - T, activation, M > 16, K > 16, N > 16
work: M * K * N
fast_paths:
  - {M: 1}
cases:
  - {M: 17, K: 19, N: 33, activation: GELU}
  - {M: 17, K: 16, N: 19}
  - {M: 32, K: 64, N: 32, activation: RELU}
  - {M: 67, K: 131, N: 69}
  # Two axes at once past the blocks that kernels split them into.
  - {M: 40, K: 1100, N: 5}
  - {M: 3, K: 530, N: 70}
  - {M: 290, K: 5, N: 70, activation: RELU}
  # The depths of real layers.
  - {M: 5, K: 768, N: 17, activation: GELU}
  - {M: 1, K: 4096, N: 8}
  - {M: 4, K: 4099, N: 5, activation: RELU}
  - {M: 2, K: 11008, N: 4, activation: GELU}
  - {M: 1, K: 16, N: 4099, activation: RELU}
