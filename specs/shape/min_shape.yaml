op: min_shape
summary: The smaller of each pair of sizes.
extends: max_shape
