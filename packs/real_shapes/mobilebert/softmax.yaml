# Written by tvgen import, from mobilebert.onnx.
extends: softmax
cases:
  # Softmax /mobilebert/encoder/layer.0/attention/self/Softmax
  # Softmax /mobilebert/encoder/layer.1/attention/self/Softmax
  # Softmax /mobilebert/encoder/layer.2/attention/self/Softmax
  # and 21 more Softmax
  - {T: float32, shape: [1, 4, 128, 128], axis: 3}
