# Written by tvgen import, from vww_96_int8.tflite.
extends: quantized_conv2d
cases:
  # CONV_2D #0 model/activation/Relu
  - {T: int8, N: 1, IH: 96, IW: 96, groups: 1, group_in: 3, group_out: 8, kernel: [3, 3], stride: [2, 2], pad: [0, 1, 0, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -8, min_val: -128, max_val: 127}
  # DEPTHWISE_CONV_2D #1 model/activation_1/Relu
  - {T: int8, N: 1, IH: 48, IW: 48, groups: 8, group_in: 1, group_out: 1, kernel: [3, 3], pad: [1, 1, 1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -6, min_val: -128, max_val: 127}
  # CONV_2D #2 model/activation_2/Relu
  - {T: int8, N: 1, IH: 48, IW: 48, groups: 1, group_in: 8, group_out: 16, kernel: [1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -7, min_val: -128, max_val: 127}
  # DEPTHWISE_CONV_2D #3 model/activation_3/Relu
  - {T: int8, N: 1, IH: 48, IW: 48, groups: 16, group_in: 1, group_out: 1, kernel: [3, 3], stride: [2, 2], pad: [0, 1, 0, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -6, min_val: -128, max_val: 127}
  # CONV_2D #4 model/activation_4/Relu
  - {T: int8, N: 1, IH: 24, IW: 24, groups: 1, group_in: 16, group_out: 32, kernel: [1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -7, min_val: -128, max_val: 127}
  # DEPTHWISE_CONV_2D #5 model/activation_5/Relu
  - {T: int8, N: 1, IH: 24, IW: 24, groups: 32, group_in: 1, group_out: 1, kernel: [3, 3], pad: [1, 1, 1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -6, min_val: -128, max_val: 127}
  # CONV_2D #6 model/activation_6/Relu
  - {T: int8, N: 1, IH: 24, IW: 24, groups: 1, group_in: 32, group_out: 32, kernel: [1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -7, min_val: -128, max_val: 127}
  # DEPTHWISE_CONV_2D #7 model/activation_7/Relu
  - {T: int8, N: 1, IH: 24, IW: 24, groups: 32, group_in: 1, group_out: 1, kernel: [3, 3], stride: [2, 2], pad: [0, 1, 0, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -6, min_val: -128, max_val: 127}
  # CONV_2D #8 model/activation_8/Relu
  - {T: int8, N: 1, IH: 12, IW: 12, groups: 1, group_in: 32, group_out: 64, kernel: [1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -7, min_val: -128, max_val: 127}
  # DEPTHWISE_CONV_2D #9 model/activation_9/Relu
  - {T: int8, N: 1, IH: 12, IW: 12, groups: 64, group_in: 1, group_out: 1, kernel: [3, 3], pad: [1, 1, 1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -6, min_val: -128, max_val: 127}
  # CONV_2D #10 model/activation_10/Relu
  - {T: int8, N: 1, IH: 12, IW: 12, groups: 1, group_in: 64, group_out: 64, kernel: [1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -8, min_val: -128, max_val: 127}
  # DEPTHWISE_CONV_2D #11 model/activation_11/Relu
  - {T: int8, N: 1, IH: 12, IW: 12, groups: 64, group_in: 1, group_out: 1, kernel: [3, 3], stride: [2, 2], pad: [0, 1, 0, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -4, min_val: -128, max_val: 127}
  # CONV_2D #12 model/activation_12/Relu
  - {T: int8, N: 1, IH: 6, IW: 6, groups: 1, group_in: 64, group_out: 128, kernel: [1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -7, min_val: -128, max_val: 127}
  # DEPTHWISE_CONV_2D #13 model/activation_13/Relu
  # DEPTHWISE_CONV_2D #17 model/activation_17/Relu
  - {T: int8, N: 1, IH: 6, IW: 6, groups: 128, group_in: 1, group_out: 1, kernel: [3, 3], pad: [1, 1, 1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -4, min_val: -128, max_val: 127}
  # CONV_2D #14 model/activation_14/Relu
  # CONV_2D #16 model/activation_16/Relu
  - {T: int8, N: 1, IH: 6, IW: 6, groups: 1, group_in: 128, group_out: 128, kernel: [1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -8, min_val: -128, max_val: 127}
  # DEPTHWISE_CONV_2D #15 model/activation_15/Relu
  # DEPTHWISE_CONV_2D #19 model/activation_19/Relu
  # DEPTHWISE_CONV_2D #21 model/activation_21/Relu
  - {T: int8, N: 1, IH: 6, IW: 6, groups: 128, group_in: 1, group_out: 1, kernel: [3, 3], pad: [1, 1, 1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -5, min_val: -128, max_val: 127}
  # CONV_2D #18 model/activation_18/Relu
  - {T: int8, N: 1, IH: 6, IW: 6, groups: 1, group_in: 128, group_out: 128, kernel: [1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -6, min_val: -128, max_val: 127}
  # CONV_2D #20 model/activation_20/Relu
  # CONV_2D #22 model/activation_22/Relu
  - {T: int8, N: 1, IH: 6, IW: 6, groups: 1, group_in: 128, group_out: 128, kernel: [1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -7, min_val: -128, max_val: 127}
  # DEPTHWISE_CONV_2D #23 model/activation_23/Relu
  - {T: int8, N: 1, IH: 6, IW: 6, groups: 128, group_in: 1, group_out: 1, kernel: [3, 3], stride: [2, 2], pad: [0, 1, 0, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -5, min_val: -128, max_val: 127}
  # CONV_2D #24 model/activation_24/Relu
  - {T: int8, N: 1, IH: 3, IW: 3, groups: 1, group_in: 128, group_out: 256, kernel: [1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -8, min_val: -128, max_val: 127}
  # DEPTHWISE_CONV_2D #25 model/activation_25/Relu
  - {T: int8, N: 1, IH: 3, IW: 3, groups: 256, group_in: 1, group_out: 1, kernel: [3, 3], pad: [1, 1, 1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -4, min_val: -128, max_val: 127}
  # CONV_2D #26 model/activation_26/Relu
  - {T: int8, N: 1, IH: 3, IW: 3, groups: 1, group_in: 256, group_out: 256, kernel: [1, 1], input_zp: -128, output_zp: -128, per_channel: true, power: -6, min_val: -128, max_val: 127}
