op: quantized_div
summary: The quotient of two quantised tensors, rounded and saturated.
extends: _quantized_result
derive:
  natural: input1_scale / input2_scale * 11 / 2**bits(T)
limits:
  input2: {then: "where(input2 == input2_zp, input2 + (1 if input2_zp < highest(T) else -1), input2)"}
