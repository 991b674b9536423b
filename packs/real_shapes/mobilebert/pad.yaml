# Written by tvgen import, from mobilebert.onnx.
extends: pad
cases:
  # Pad /mobilebert/embeddings/Pad
  - {T: float32, shape: [1, 127, 128], before: [0, 0, 0], after: [0, 1, 0], fill: ZERO}
  # Pad /mobilebert/embeddings/Pad_1
  - {T: float32, shape: [1, 127, 128], before: [0, 1, 0], after: [0, 0, 0], fill: ZERO}
