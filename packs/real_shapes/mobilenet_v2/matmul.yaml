# Written by tvgen import, from mobilenet_v2.onnx.
extends: matmul
cases:
  # Gemm /classifier/Gemm
  - {T: float32, N: 1, H: 1, C: 1280, W: 1001}
