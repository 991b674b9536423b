# Written by tvgen import, from mobilebert.onnx.
extends: reshape
cases:
  # Unsqueeze /mobilebert/Unsqueeze
  - {T: int32, shape1: [1, 128], shape: [1, 1, 128]}
  # Unsqueeze /mobilebert/Unsqueeze_1
  - {T: int32, shape1: [1, 1, 128], shape: [1, 1, 1, 128]}
  # Reshape /mobilebert/encoder/layer.0/attention/self/Reshape
  # Reshape /mobilebert/encoder/layer.0/attention/self/Reshape_1
  # Reshape /mobilebert/encoder/layer.0/attention/self/Reshape_2
  # and 69 more Reshape
  - {T: float32, shape1: [1, 128, 128], shape: [1, 128, 4, 32]}
  # Reshape /mobilebert/encoder/layer.0/attention/self/Reshape_3
  # Reshape /mobilebert/encoder/layer.1/attention/self/Reshape_3
  # Reshape /mobilebert/encoder/layer.2/attention/self/Reshape_3
  # and 21 more Reshape
  - {T: float32, shape1: [1, 128, 4, 32], shape: [1, 128, 128]}
  # Squeeze /Squeeze
  # Squeeze /Squeeze_1
  - {T: float32, shape1: [1, 128, 1], shape: [1, 128]}
