op: const
summary: A constant tensor.
extends: [_any_shape, _every_type]
vary:
  fill: [SPECIAL, RANDOM]
derive:
  values: draw('random' if fill == RANDOM else 'specials', T, shape)
inputs: {}
outputs:
  output: T[*shape]
attrs: {values: T}
accuracy: exact
