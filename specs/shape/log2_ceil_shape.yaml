op: log2_ceil_shape
summary: The binary logarithm of each size, rounded up.
extends: log2_floor_shape
