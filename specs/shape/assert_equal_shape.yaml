op: assert_equal_shape
summary: Asserts that two shapes are equal, or that they broadcast.
extends: _shape_pair
vary:
  allow_broadcast: [false, true]
outputs: {}
attrs: {allow_broadcast: bool}
limits:
  input1: 1..highest(int32)
  input2:
    then: where(allow_broadcast & coin, where(input1 == 1, 5, 1), input1)
