# Written by tvgen import, from mobilebert.onnx.
extends: concat
cases:
  # Concat /mobilebert/embeddings/Concat_2
  - {T: float32, shape: [1, 128, 128], axis: 2, count: 3, others: [128, 128]}
