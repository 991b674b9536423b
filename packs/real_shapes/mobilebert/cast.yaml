# Written by tvgen import, from mobilebert.onnx.
extends: cast
cases:
  # Cast /mobilebert/Cast
  - {T: int32, OUT: float32, shape: [1, 1, 1, 128]}
