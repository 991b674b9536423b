# Written by tvgen import, from vww_96_int8.tflite.
extends: matmul
cases:
  # FULLY_CONNECTED #29 model/dense/MatMul
  - {T: int8, N: 1, H: 1, C: 256, W: 2, A_zp: -128, B_zp: 0}
