# Written by tvgen import, from vww_96_int8.tflite.
extends: depthwise_conv2d
cases:
  # DEPTHWISE_CONV_2D #1 model/activation_1/Relu
  - {T: int8, WT: int8, N: 1, IH: 48, IW: 48, C: 8, M: 1, kernel: [3, 3], pad: [1, 1, 1, 1], input_zp: -128}
  # DEPTHWISE_CONV_2D #3 model/activation_3/Relu
  - {T: int8, WT: int8, N: 1, IH: 48, IW: 48, C: 16, M: 1, kernel: [3, 3], stride: [2, 2], pad: [0, 1, 0, 1], input_zp: -128}
  # DEPTHWISE_CONV_2D #5 model/activation_5/Relu
  - {T: int8, WT: int8, N: 1, IH: 24, IW: 24, C: 32, M: 1, kernel: [3, 3], pad: [1, 1, 1, 1], input_zp: -128}
  # DEPTHWISE_CONV_2D #7 model/activation_7/Relu
  - {T: int8, WT: int8, N: 1, IH: 24, IW: 24, C: 32, M: 1, kernel: [3, 3], stride: [2, 2], pad: [0, 1, 0, 1], input_zp: -128}
  # DEPTHWISE_CONV_2D #9 model/activation_9/Relu
  - {T: int8, WT: int8, N: 1, IH: 12, IW: 12, C: 64, M: 1, kernel: [3, 3], pad: [1, 1, 1, 1], input_zp: -128}
  # DEPTHWISE_CONV_2D #11 model/activation_11/Relu
  - {T: int8, WT: int8, N: 1, IH: 12, IW: 12, C: 64, M: 1, kernel: [3, 3], stride: [2, 2], pad: [0, 1, 0, 1], input_zp: -128}
  # DEPTHWISE_CONV_2D #13 model/activation_13/Relu
  # DEPTHWISE_CONV_2D #15 model/activation_15/Relu
  # DEPTHWISE_CONV_2D #17 model/activation_17/Relu
  # and 2 more DEPTHWISE_CONV_2D
  - {T: int8, WT: int8, N: 1, IH: 6, IW: 6, C: 128, M: 1, kernel: [3, 3], pad: [1, 1, 1, 1], input_zp: -128}
  # DEPTHWISE_CONV_2D #23 model/activation_23/Relu
  - {T: int8, WT: int8, N: 1, IH: 6, IW: 6, C: 128, M: 1, kernel: [3, 3], stride: [2, 2], pad: [0, 1, 0, 1], input_zp: -128}
  # DEPTHWISE_CONV_2D #25 model/activation_25/Relu
  - {T: int8, WT: int8, N: 1, IH: 3, IW: 3, C: 256, M: 1, kernel: [3, 3], pad: [1, 1, 1, 1], input_zp: -128}
