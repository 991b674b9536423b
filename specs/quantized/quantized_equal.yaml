op: quantized_equal
summary: Whether two quantised tensors stand for the same number.
extends: _quantized
outputs:
  output: bool[*shape]
attrs: [input1_scale, input1_zp: int32, input2_scale, input2_zp: int32]
data:
  - same_numbers:
      input1: input1_zp + small * scale2 * 128
      input2: input2_zp + (input1 - input1_zp) * input1_scale / input2_scale + jitter * coin
accuracy: exact
