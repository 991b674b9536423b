# Written by tvgen import, from model_quantized.onnx.
extends: reduce_sum
cases:
  # ReduceMean /embeddings/LayerNorm/ReduceMean
  # ReduceMean /embeddings/LayerNorm/ReduceMean_1
  # ReduceMean /encoder/layer.0/attention/output/LayerNorm/ReduceMean
  # and 23 more ReduceMean
  - {T: float32, shape: [1, 128, 384], axis: 2}
  # Softmax /encoder/layer.0/attention/self/Softmax
  # Softmax /encoder/layer.1/attention/self/Softmax
  # Softmax /encoder/layer.2/attention/self/Softmax
  # and 3 more Softmax
  - {T: float32, shape: [1, 12, 128, 128], axis: 3}
