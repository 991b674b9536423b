# Written by tvgen import, from model_quantized.onnx.
extends: softmax
cases:
  # Softmax /encoder/layer.0/attention/self/Softmax
  # Softmax /encoder/layer.1/attention/self/Softmax
  # Softmax /encoder/layer.2/attention/self/Softmax
  # and 3 more Softmax
  - {T: float32, shape: [1, 12, 128, 128], axis: 3}
