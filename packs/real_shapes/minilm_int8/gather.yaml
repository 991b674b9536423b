# Written by tvgen import, from model_quantized.onnx.
extends: gather
cases:
  # Gather /embeddings/token_type_embeddings/Gather
  - {T: int8, N: 1, K: 2, C: 384, W: 128}
