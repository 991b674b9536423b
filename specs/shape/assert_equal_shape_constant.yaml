op: assert_equal_shape
summary: The same on constant shapes, which a validator can refuse.
extends: _shape
vary:
  length: [1, 3]
  last: [5, 1, 2]
  allow_broadcast: [false, true]
derive:
  sizes: "[2, 1, last][-length:]"
  others: put(sizes, -1, 1) if allow_broadcast else sizes
inputs:
  input1: shape[length] = sizes
  input2: shape[length] = others
outputs: {}
attrs: {allow_broadcast: bool}
rules:
  sizes_agree: (input1 == input2) | (allow_broadcast & ((input1 == 1) | (input2 == 1)))
