# Written by tvgen import, from vww_96_int8.tflite.
extends: add
cases:
  # FULLY_CONNECTED #29 model/dense/MatMul
  - {T: int32, shape1: [1, 1, 2], shape2: [1, 1, 2]}
