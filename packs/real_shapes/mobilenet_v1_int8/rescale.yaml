# Written by tvgen import, from vww_96_int8.tflite.
extends: rescale
cases:
  # FULLY_CONNECTED #29 model/dense/MatMul
  - {T: int32, OUT: int8, shape: [1, 1, 2], output_zp: -5, multipliers: 1387987940, shifts: 38}
