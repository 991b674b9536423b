# Written by tvgen import, from mobilenet_v2.onnx.
extends: avg_pool2d
cases:
  # GlobalAveragePool /mobilenet_v2/pooler/GlobalAveragePool
  - {T: float32, N: 1, IH: 7, IW: 7, C: 1280, kernel: [7, 7]}
