op: max_shape
summary: The larger of each pair of sizes.
extends: _shape_pair
data: [close]
