# Written by tvgen import, from model_quantized.onnx.
extends: reciprocal
cases:
  # Sqrt /embeddings/LayerNorm/Sqrt
  # Div /embeddings/LayerNorm/Div
  # Sqrt /encoder/layer.0/attention/output/LayerNorm/Sqrt
  # and 12 more Div, 11 more Sqrt
  - {T: float32, shape: [1, 128, 1]}
