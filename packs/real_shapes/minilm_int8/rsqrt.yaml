# Written by tvgen import, from model_quantized.onnx.
extends: rsqrt
cases:
  # Sqrt /embeddings/LayerNorm/Sqrt
  # Sqrt /encoder/layer.0/attention/output/LayerNorm/Sqrt
  # Sqrt /encoder/layer.0/output/LayerNorm/Sqrt
  # and 10 more Sqrt
  - {T: float32, shape: [1, 128, 1]}
