op: reduce_min
summary: The smallest value along an axis.
extends: [_extreme, _keeps_axis]
derive:
  sign: -1
