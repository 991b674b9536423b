# Written by tvgen import, from mobilebert.onnx.
extends: sub
cases:
  # Sub /mobilebert/Sub
  - {T: float32, shape1: [1, 1, 1, 1], shape2: [1, 1, 1, 128]}
  # Softmax /mobilebert/encoder/layer.0/attention/self/Softmax
  # Softmax /mobilebert/encoder/layer.1/attention/self/Softmax
  # Softmax /mobilebert/encoder/layer.2/attention/self/Softmax
  # and 21 more Softmax
  - {T: float32, shape1: [1, 4, 128, 128], shape2: [1, 4, 128, 1]}
