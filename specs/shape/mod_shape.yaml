op: mod_shape
summary: The remainder of two shapes.
extends: div_floor_shape
