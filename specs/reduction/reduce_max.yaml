op: reduce_max
summary: The largest value along an axis.
extends: _extreme
derive:
  sign: 1
