op: div_ceil_shape
summary: The quotient of two shapes, rounded up.
extends: div_floor_shape
