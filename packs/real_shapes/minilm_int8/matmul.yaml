# Written by tvgen import, from model_quantized.onnx.
extends: matmul
cases:
  # MatMul /encoder/layer.0/attention/self/MatMul
  # MatMul /encoder/layer.1/attention/self/MatMul
  # MatMul /encoder/layer.2/attention/self/MatMul
  # and 3 more MatMul
  - {T: float32, N: 12, H: 128, C: 32, W: 128}
  # MatMul /encoder/layer.0/attention/self/MatMul_1
  # MatMul /encoder/layer.1/attention/self/MatMul_1
  # MatMul /encoder/layer.2/attention/self/MatMul_1
  # and 3 more MatMul
  - {T: float32, N: 12, H: 128, C: 128, W: 32}
