# Written by tvgen import, from mobilebert.onnx.
extends: transpose
cases:
  # Transpose /mobilebert/encoder/layer.0/attention/self/Transpose
  # Transpose /mobilebert/encoder/layer.0/attention/self/Transpose_1
  # Transpose /mobilebert/encoder/layer.1/attention/self/Transpose
  # and 45 more Transpose
  - {T: float32, shape: [1, 128, 4, 32], perms: [0, 2, 1, 3]}
  # Transpose /mobilebert/encoder/layer.0/attention/self/Transpose_2
  # Transpose /mobilebert/encoder/layer.1/attention/self/Transpose_2
  # Transpose /mobilebert/encoder/layer.2/attention/self/Transpose_2
  # and 21 more Transpose
  - {T: float32, shape: [1, 128, 4, 32], perms: [0, 2, 3, 1]}
  # Transpose /mobilebert/encoder/layer.0/attention/self/Transpose_3
  # Transpose /mobilebert/encoder/layer.1/attention/self/Transpose_3
  # Transpose /mobilebert/encoder/layer.2/attention/self/Transpose_3
  # and 21 more Transpose
  - {T: float32, shape: [1, 4, 128, 32], perms: [0, 2, 1, 3]}
