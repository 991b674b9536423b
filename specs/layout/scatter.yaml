op: scatter
summary: A tensor with some rows replaced, by index, in each batch.
extends: _indexed
vary:
  untouched: [0, small, 14]
derive:
  K: W + untouched
inputs:
  values_in: T[N, K, C]
  indices: int32[N, W]
  input: T[N, W, C]
outputs:
  values_out: T[N, K, C]
inplace: [values_in]
limits:
  indices: {range: 0..K - 1, then: "distinct(indices, K)"}
