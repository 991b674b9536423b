# Written by tvgen import, from mobilebert.onnx.
extends: mul
cases:
  # Mul /mobilebert/Mul
  - {T: float32, shape1: [1, 1, 1, 128], shape2: [1, 1, 1, 1]}
  # Mul /mobilebert/embeddings/LayerNorm/Mul
  # Mul /mobilebert/encoder/layer.0/output/bottleneck/LayerNorm/Mul
  # Mul /mobilebert/encoder/layer.1/output/bottleneck/LayerNorm/Mul
  # and 22 more Mul
  - {T: float32, shape1: [1, 128, 512], shape2: [1, 1, 512]}
  # Mul /mobilebert/encoder/layer.0/bottleneck/input/LayerNorm/Mul
  # Mul /mobilebert/encoder/layer.0/bottleneck/attention/LayerNorm/Mul
  # Mul /mobilebert/encoder/layer.0/attention/output/LayerNorm/Mul
  # and 165 more Mul
  - {T: float32, shape1: [1, 128, 128], shape2: [1, 1, 128]}
  # Div /mobilebert/encoder/layer.0/attention/self/Div
  # Div /mobilebert/encoder/layer.1/attention/self/Div
  # Div /mobilebert/encoder/layer.2/attention/self/Div
  # and 21 more Div
  - {T: float32, shape1: [1, 4, 128, 128], shape2: [1, 1, 1, 1]}
