# Written by tvgen import, from model_quantized.onnx.
extends: reduce_mean
cases:
  # ReduceMean /embeddings/LayerNorm/ReduceMean
  # ReduceMean /embeddings/LayerNorm/ReduceMean_1
  # ReduceMean /encoder/layer.0/attention/output/LayerNorm/ReduceMean
  # and 23 more ReduceMean
  - {T: float32, shape: [1, 128, 384], axis: 2}
