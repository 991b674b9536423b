# Written by tvgen import, from mobilenet_v2.onnx.
extends: reshape
cases:
  # Flatten /mobilenet_v2/Flatten
  - {T: float32, shape1: [1, 1280, 1, 1], shape: [1, 1280]}
