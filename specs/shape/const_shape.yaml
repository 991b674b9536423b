op: const_shape
summary: A constant shape.
extends: _shape
types:
  - {profile: PRO-INT or PRO-FP}
vary:
  fill: [SIZES, EDGES]
derive:
  values: draw('random', int32, [length], 1, 300) if fill == SIZES else draw('edges', int32, [length])
inputs: {}
attrs: {values: shape}
