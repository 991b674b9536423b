op: reduce_all
summary: Whether all elements along an axis are true.
extends: reduce_any
derive:
  decides: false
