# Written by tvgen import, from mobilebert.onnx.
extends: add
cases:
  # Add /mobilebert/embeddings/embedding_transformation/Add
  # Add /mobilebert/encoder/layer.0/ffn.0/intermediate/dense/Add
  # Add /mobilebert/encoder/layer.0/ffn.1/intermediate/dense/Add
  # and 118 more Add
  - {T: float32, shape1: [1, 1, 512], shape2: [1, 128, 512]}
  # Add /mobilebert/embeddings/Add
  # Add /mobilebert/embeddings/Add_1
  # Add /mobilebert/encoder/layer.0/output/bottleneck/Add
  # and 23 more Add
  - {T: float32, shape1: [1, 128, 512], shape2: [1, 128, 512]}
  # Add /mobilebert/embeddings/LayerNorm/Add
  # Add /mobilebert/encoder/layer.0/output/bottleneck/LayerNorm/Add
  # Add /mobilebert/encoder/layer.1/output/bottleneck/LayerNorm/Add
  # and 22 more Add
  - {T: float32, shape1: [1, 128, 512], shape2: [1, 1, 512]}
  # Add /mobilebert/encoder/layer.0/bottleneck/input/dense/Add
  # Add /mobilebert/encoder/layer.0/bottleneck/attention/dense/Add
  # Add /mobilebert/encoder/layer.0/attention/self/query/Add
  # and 237 more Add
  - {T: float32, shape1: [1, 1, 128], shape2: [1, 128, 128]}
  # Add /mobilebert/encoder/layer.0/bottleneck/input/LayerNorm/Add
  # Add /mobilebert/encoder/layer.0/bottleneck/attention/LayerNorm/Add
  # Add /mobilebert/encoder/layer.0/attention/output/LayerNorm/Add
  # and 165 more Add
  - {T: float32, shape1: [1, 128, 128], shape2: [1, 1, 128]}
  # Add /mobilebert/encoder/layer.0/attention/self/Add
  # Add /mobilebert/encoder/layer.1/attention/self/Add
  # Add /mobilebert/encoder/layer.2/attention/self/Add
  # and 21 more Add
  - {T: float32, shape1: [1, 4, 128, 128], shape2: [1, 1, 1, 128]}
  # Add /mobilebert/encoder/layer.0/attention/output/Add
  # Add /mobilebert/encoder/layer.0/ffn.0/output/Add
  # Add /mobilebert/encoder/layer.0/ffn.1/output/Add
  # and 117 more Add
  - {T: float32, shape1: [1, 128, 128], shape2: [1, 128, 128]}
  # Add /qa_outputs/Add
  - {T: float32, shape1: [1, 1, 2], shape2: [1, 128, 2]}
