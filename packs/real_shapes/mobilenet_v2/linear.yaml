# Written by tvgen import, from mobilenet_v2.onnx.
extends: linear
cases:
  # Gemm /classifier/Gemm
  - {T: float32, M: 1, K: 1280, N: 1001, activation: NONE}
