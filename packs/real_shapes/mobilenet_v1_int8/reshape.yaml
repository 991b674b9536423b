# Written by tvgen import, from vww_96_int8.tflite.
extends: reshape
cases:
  # RESHAPE #28 model/flatten/Reshape
  - {T: int8, shape1: [1, 1, 1, 256], shape: [1, 256]}
