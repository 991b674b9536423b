op: reduce_max
summary: The largest value along an axis.
extends: [_extreme, _keeps_axis]
derive:
  sign: 1
