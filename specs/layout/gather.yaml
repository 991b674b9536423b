op: gather
summary: Rows picked by index, in each batch.
extends: _indexed
vary:
  K: tails
inputs:
  values: T[N, K, C]
  indices: int32[N, W]
outputs:
  output: T[N, W, C]
limits:
  indices: 0..K - 1
