# Written by tvgen import, from vww_96_int8.tflite.
extends: avg_pool2d
cases:
  # AVERAGE_POOL_2D #27 model/average_pooling2d/AvgPool
  - {T: int8, N: 1, IH: 3, IW: 3, C: 256, kernel: [3, 3], stride: [3, 3], input_zp: -128, output_zp: -128}
