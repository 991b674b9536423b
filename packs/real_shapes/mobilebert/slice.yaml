# Written by tvgen import, from mobilebert.onnx.
extends: slice
cases:
  # Slice /mobilebert/embeddings/Slice_1
  - {T: float32, size: [1, 127, 128], start: [0, 1, 0], rest: [0, 0, 0]}
  # Slice /mobilebert/embeddings/Slice_3
  - {T: float32, size: [1, 127, 128], start: [0, 0, 0], rest: [0, 1, 0]}
  # Split /Split
  - {T: float32, size: [1, 128, 1], start: [0, 0, 0], rest: [0, 0, 1]}
  # Split /Split
  - {T: float32, size: [1, 128, 1], start: [0, 0, 1], rest: [0, 0, 0]}
