# Written by tvgen import, from model_quantized.onnx.
extends: reshape
cases:
  # Unsqueeze /Unsqueeze
  - {T: int32, shape1: [1, 128], shape: [1, 1, 128]}
  # Unsqueeze /Unsqueeze_1
  - {T: int32, shape1: [1, 1, 128], shape: [1, 1, 1, 128]}
  # Reshape /encoder/layer.0/attention/self/Reshape_2
  # Reshape /encoder/layer.0/attention/self/Reshape
  # Reshape /encoder/layer.0/attention/self/Reshape_1
  # and 15 more Reshape
  - {T: float32, shape1: [1, 128, 384], shape: [1, 128, 12, 32]}
  # Reshape /encoder/layer.0/attention/self/Reshape_3
  # Reshape /encoder/layer.1/attention/self/Reshape_3
  # Reshape /encoder/layer.2/attention/self/Reshape_3
  # and 3 more Reshape
  - {T: float32, shape1: [1, 128, 12, 32], shape: [1, 128, 384]}
