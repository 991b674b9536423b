# Written by tvgen import, from mobilebert.onnx.
extends: gather
cases:
  # Gather /mobilebert/embeddings/word_embeddings/Gather
  - {T: float32, N: 1, K: 30522, C: 128, W: 128}
  # Gather /mobilebert/embeddings/token_type_embeddings/Gather
  - {T: float32, N: 1, K: 2, C: 512, W: 128}
