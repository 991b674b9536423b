op: reduce_min
summary: The smallest value along an axis.
extends: _extreme
derive:
  sign: -1
