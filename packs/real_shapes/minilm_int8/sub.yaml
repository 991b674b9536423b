# Written by tvgen import, from model_quantized.onnx.
extends: sub
cases:
  # DequantizeLinear /embeddings/word_embeddings/Gather_output_0_DequantizeLinear
  # DequantizeLinear /embeddings/token_type_embeddings/Gather_output_0_DequantizeLinear
  - {T: float32, shape1: [1, 128, 384], shape2: [1, 1, 1]}
  # Sub /Sub
  - {T: float32, shape1: [1, 1, 1, 1], shape2: [1, 1, 1, 128]}
  # Sub /embeddings/LayerNorm/Sub
  # Sub /encoder/layer.0/attention/output/LayerNorm/Sub
  # Sub /encoder/layer.0/output/LayerNorm/Sub
  # and 10 more Sub
  - {T: float32, shape1: [1, 128, 384], shape2: [1, 128, 1]}
