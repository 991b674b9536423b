# Written by tvgen import, from vww_96_int8.tflite.
extends: rescale
cases:
  # CONV_2D #0 model/activation/Relu
  - {T: int32, OUT: int8, shape: [1, 48, 48, 8], output_zp: -128, per_channel: true, power: -9}
  # DEPTHWISE_CONV_2D #1 model/activation_1/Relu
  - {T: int32, OUT: int8, shape: [1, 48, 48, 8], output_zp: -128, per_channel: true, power: -8}
  # CONV_2D #2 model/activation_2/Relu
  - {T: int32, OUT: int8, shape: [1, 48, 48, 16], output_zp: -128, per_channel: true, power: -8}
  # DEPTHWISE_CONV_2D #3 model/activation_3/Relu
  - {T: int32, OUT: int8, shape: [1, 24, 24, 16], output_zp: -128, per_channel: true, power: -8}
  # CONV_2D #4 model/activation_4/Relu
  # DEPTHWISE_CONV_2D #5 model/activation_5/Relu
  # CONV_2D #6 model/activation_6/Relu
  - {T: int32, OUT: int8, shape: [1, 24, 24, 32], output_zp: -128, per_channel: true, power: -8}
  # DEPTHWISE_CONV_2D #7 model/activation_7/Relu
  - {T: int32, OUT: int8, shape: [1, 12, 12, 32], output_zp: -128, per_channel: true, power: -8}
  # CONV_2D #8 model/activation_8/Relu
  # CONV_2D #10 model/activation_10/Relu
  - {T: int32, OUT: int8, shape: [1, 12, 12, 64], output_zp: -128, per_channel: true, power: -9}
  # DEPTHWISE_CONV_2D #9 model/activation_9/Relu
  - {T: int32, OUT: int8, shape: [1, 12, 12, 64], output_zp: -128, per_channel: true, power: -8}
  # DEPTHWISE_CONV_2D #11 model/activation_11/Relu
  - {T: int32, OUT: int8, shape: [1, 6, 6, 64], output_zp: -128, per_channel: true, power: -8}
  # CONV_2D #12 model/activation_12/Relu
  - {T: int32, OUT: int8, shape: [1, 6, 6, 128], output_zp: -128, per_channel: true, power: -9}
  # DEPTHWISE_CONV_2D #13 model/activation_13/Relu
  - {T: int32, OUT: int8, shape: [1, 6, 6, 128], output_zp: -128, per_channel: true, power: -7}
  # CONV_2D #14 model/activation_14/Relu
  - {T: int32, OUT: int8, shape: [1, 6, 6, 128], output_zp: -128, per_channel: true, power: -27}
  # DEPTHWISE_CONV_2D #15 model/activation_15/Relu
  # DEPTHWISE_CONV_2D #19 model/activation_19/Relu
  # DEPTHWISE_CONV_2D #21 model/activation_21/Relu
  - {T: int32, OUT: int8, shape: [1, 6, 6, 128], output_zp: -128, per_channel: true, power: -6}
  # CONV_2D #16 model/activation_16/Relu
  # CONV_2D #18 model/activation_18/Relu
  # CONV_2D #20 model/activation_20/Relu
  # and 1 more CONV_2D
  - {T: int32, OUT: int8, shape: [1, 6, 6, 128], output_zp: -128, per_channel: true, power: -28}
  # DEPTHWISE_CONV_2D #17 model/activation_17/Relu
  - {T: int32, OUT: int8, shape: [1, 6, 6, 128], output_zp: -128, per_channel: true, power: -5}
  # DEPTHWISE_CONV_2D #23 model/activation_23/Relu
  - {T: int32, OUT: int8, shape: [1, 3, 3, 128], output_zp: -128, per_channel: true, power: -6}
  # CONV_2D #24 model/activation_24/Relu
  - {T: int32, OUT: int8, shape: [1, 3, 3, 256], output_zp: -128, per_channel: true, power: -28}
  # DEPTHWISE_CONV_2D #25 model/activation_25/Relu
  - {T: int32, OUT: int8, shape: [1, 3, 3, 256], output_zp: -128, per_channel: true, power: -6}
  # CONV_2D #26 model/activation_26/Relu
  - {T: int32, OUT: int8, shape: [1, 3, 3, 256], output_zp: -128, per_channel: true, power: -26}
  # FULLY_CONNECTED #29 model/dense/MatMul
  - {T: int32, OUT: int8, shape: [1, 1, 2], output_zp: -5, multipliers: 1387987940, shifts: 38}
