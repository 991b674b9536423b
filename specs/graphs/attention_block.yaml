graph: attention_block
summary: >
  A MobileBERT-like attention block with two heads, which stack joins: projections, a masked
  softmax, a residual connection, and a scale and shift in place of normalisation.
types:
  - {T: float32}
vary:
  S: {values: [3, 8, 17], up_to: 65}
  D: [8, 17]
  E: [4, 9]
inputs:
  x: T[1, S, D]
  to_query: T[1, D, 2 * E]
  to_key: T[1, D, 2 * E]
  to_value: T[1, D, 2 * E]
  to_output: T[1, 2 * E, D]
  mask: T[1, 1, S]
  gamma: T[1, 1, D]
  beta: T[1, 1, D]
  zero: T[1] = 0
  no_shift: int8[1] = 0
  temperature: T[1, 1, 1] = 1 / sqrt(E)
  by_head: shape[3] = [S, 2, E]
  joined: shape[3] = [1, S, 2 * E]
  first: shape[3] = [0, 0, 0]
  second: shape[3] = [1, 0, 0]
  one_head: shape[3] = [1, S, E]
steps:
  - q = matmul(x, to_query, zero, zero) -> T[1, S, 2 * E]
  - k = matmul(x, to_key, zero, zero) -> T[1, S, 2 * E]
  - v = matmul(x, to_value, zero, zero) -> T[1, S, 2 * E]
  - q_split = reshape(q, by_head) -> T[S, 2, E]
  - k_split = reshape(k, by_head) -> T[S, 2, E]
  - v_split = reshape(v, by_head) -> T[S, 2, E]
  - query = transpose(q_split, perms=[1, 0, 2]) -> T[2, S, E]
  - key = transpose(k_split, perms=[1, 2, 0]) -> T[2, E, S]
  - value = transpose(v_split, perms=[1, 0, 2]) -> T[2, S, E]
  - scores = matmul(query, key, zero, zero) -> T[2, S, S]
  - scaled = mul(scores, temperature, no_shift) -> T[2, S, S]
  - masked = add(scaled, mask) -> T[2, S, S]
  - peak = reduce_max(masked, axis=2, nan_mode=PROPAGATE) -> T[2, S, 1]
  - centred = sub(masked, peak) -> T[2, S, S]
  - powers = exp(centred) -> T[2, S, S]
  - total = reduce_sum(powers, axis=2) -> T[2, S, 1]
  - inverse = reciprocal(total) -> T[2, S, 1]
  - weights = mul(powers, inverse, no_shift) -> T[2, S, S]
  - context = matmul(weights, value, zero, zero) -> T[2, S, E]
  - head0 = slice(context, first, one_head) -> T[1, S, E]
  - head1 = slice(context, second, one_head) -> T[1, S, E]
  - heads = stack(head0, head1, axis=2) -> T[1, S, 2, E]
  - merged = reshape(heads, joined) -> T[1, S, 2 * E]
  - projected = matmul(merged, to_output, zero, zero) -> T[1, S, D]
  - residual = add(projected, x) -> T[1, S, D]
  - stretched = mul(residual, gamma, no_shift) -> T[1, S, D]
  - y = add(stretched, beta) -> T[1, S, D]
outputs: [y]
data:
  - unmasked: {x: uniform / 2, to_query: uniform, to_key: uniform, mask: zeros}
  - masked:
      x: uniform / 2
      to_query: uniform
      to_key: uniform
      mask: where(coin & (position(mask.shape, 2) > 0), -10000, 0)
