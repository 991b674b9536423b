op: quantized_mul
summary: The product of two quantised tensors, rounded and saturated.
extends: _quantized_result
derive:
  natural: input1_scale * input2_scale * 0.7 * 2**bits(T)
