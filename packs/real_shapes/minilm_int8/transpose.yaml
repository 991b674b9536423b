# Written by tvgen import, from model_quantized.onnx.
extends: transpose
cases:
  # Transpose /encoder/layer.0/attention/self/Transpose_1
  # Transpose /encoder/layer.0/attention/self/Transpose
  # Transpose /encoder/layer.1/attention/self/Transpose_1
  # and 9 more Transpose
  - {T: float32, shape: [1, 128, 12, 32], perms: [0, 2, 1, 3]}
  # Transpose /encoder/layer.0/attention/self/Transpose_2
  # Transpose /encoder/layer.1/attention/self/Transpose_2
  # Transpose /encoder/layer.2/attention/self/Transpose_2
  # and 3 more Transpose
  - {T: float32, shape: [1, 128, 12, 32], perms: [0, 2, 3, 1]}
  # Transpose /encoder/layer.0/attention/self/Transpose_3
  # Transpose /encoder/layer.1/attention/self/Transpose_3
  # Transpose /encoder/layer.2/attention/self/Transpose_3
  # and 3 more Transpose
  - {T: float32, shape: [1, 12, 128, 32], perms: [0, 2, 1, 3]}
