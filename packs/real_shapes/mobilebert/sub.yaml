# Written by tvgen import, from mobilebert.onnx.
extends: sub
cases:
  # Sub /mobilebert/Sub
  - {T: float32, shape1: [1, 1, 1, 1], shape2: [1, 1, 1, 128]}
