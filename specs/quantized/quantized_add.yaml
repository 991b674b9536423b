op: quantized_add
summary: The sum of two quantised tensors, rounded and saturated.
extends: _quantized_result
derive:
  natural: input1_scale + input2_scale
