op: log2_floor_shape
summary: The binary logarithm of each size, rounded down.
extends: _shape
inputs:
  input: shape[length]
limits:
  input: 1..highest(int32)
data:
  - edges: {input: abs(edges)}
