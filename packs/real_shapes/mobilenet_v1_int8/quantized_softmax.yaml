# Written by tvgen import, from vww_96_int8.tflite.
extends: quantized_softmax
cases:
  # SOFTMAX #30 Identity_int8
  - {outer: [1], C: 2, input_scale: 0.014636219}
