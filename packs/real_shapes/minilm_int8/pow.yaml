# Written by tvgen import, from model_quantized.onnx.
extends: pow
cases:
  # Pow /embeddings/LayerNorm/Pow
  # Pow /encoder/layer.0/attention/output/LayerNorm/Pow
  # Pow /encoder/layer.0/output/LayerNorm/Pow
  # and 10 more Pow
  - {T: float32, shape1: [1, 128, 384], shape2: [1, 1, 1]}
