op: quantized_maximum
summary: The larger of two quantised tensors, rounded and saturated.
extends: _quantized_result
derive:
  natural: max(input1_scale, input2_scale)
