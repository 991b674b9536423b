# Written by tvgen import, from vww_96_int8.tflite.
extends: conv2d
cases:
  # CONV_2D #0 model/activation/Relu
  - {T: int8, WT: int8, N: 1, IH: 96, IW: 96, IC: 3, OC: 8, kernel: [3, 3], stride: [2, 2], pad: [0, 1, 0, 1], input_zp: -128}
  # CONV_2D #2 model/activation_2/Relu
  - {T: int8, WT: int8, N: 1, IH: 48, IW: 48, IC: 8, OC: 16, kernel: [1, 1], input_zp: -128}
  # CONV_2D #4 model/activation_4/Relu
  - {T: int8, WT: int8, N: 1, IH: 24, IW: 24, IC: 16, OC: 32, kernel: [1, 1], input_zp: -128}
  # CONV_2D #6 model/activation_6/Relu
  - {T: int8, WT: int8, N: 1, IH: 24, IW: 24, IC: 32, OC: 32, kernel: [1, 1], input_zp: -128}
  # CONV_2D #8 model/activation_8/Relu
  - {T: int8, WT: int8, N: 1, IH: 12, IW: 12, IC: 32, OC: 64, kernel: [1, 1], input_zp: -128}
  # CONV_2D #10 model/activation_10/Relu
  - {T: int8, WT: int8, N: 1, IH: 12, IW: 12, IC: 64, OC: 64, kernel: [1, 1], input_zp: -128}
  # CONV_2D #12 model/activation_12/Relu
  - {T: int8, WT: int8, N: 1, IH: 6, IW: 6, IC: 64, OC: 128, kernel: [1, 1], input_zp: -128}
  # CONV_2D #14 model/activation_14/Relu
  # CONV_2D #16 model/activation_16/Relu
  # CONV_2D #18 model/activation_18/Relu
  # and 2 more CONV_2D
  - {T: int8, WT: int8, N: 1, IH: 6, IW: 6, IC: 128, OC: 128, kernel: [1, 1], input_zp: -128}
  # CONV_2D #24 model/activation_24/Relu
  - {T: int8, WT: int8, N: 1, IH: 3, IW: 3, IC: 128, OC: 256, kernel: [1, 1], input_zp: -128}
  # CONV_2D #26 model/activation_26/Relu
  - {T: int8, WT: int8, N: 1, IH: 3, IW: 3, IC: 256, OC: 256, kernel: [1, 1], input_zp: -128}
