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
  # Softmax /encoder/layer.0/attention/self/Softmax
  # Softmax /encoder/layer.1/attention/self/Softmax
  # Softmax /encoder/layer.2/attention/self/Softmax
  # and 3 more Softmax
  - {T: float32, shape1: [1, 12, 128, 128], shape2: [1, 12, 128, 1]}
