# Written by tvgen import, from mobilebert.onnx.
extends: matmul
cases:
  # MatMul /mobilebert/embeddings/embedding_transformation/MatMul
  - {T: float32, N: 1, H: 128, C: 384, W: 512}
  # MatMul /mobilebert/encoder/layer.0/bottleneck/input/dense/MatMul
  # MatMul /mobilebert/encoder/layer.0/bottleneck/attention/dense/MatMul
  # MatMul /mobilebert/encoder/layer.0/attention/self/value/MatMul
  # and 165 more MatMul
  - {T: float32, N: 1, H: 128, C: 512, W: 128}
  # MatMul /mobilebert/encoder/layer.0/attention/self/query/MatMul
  # MatMul /mobilebert/encoder/layer.0/attention/self/key/MatMul
  # MatMul /mobilebert/encoder/layer.0/attention/output/dense/MatMul
  # and 69 more MatMul
  - {T: float32, N: 1, H: 128, C: 128, W: 128}
  # MatMul /mobilebert/encoder/layer.0/attention/self/MatMul
  # MatMul /mobilebert/encoder/layer.1/attention/self/MatMul
  # MatMul /mobilebert/encoder/layer.2/attention/self/MatMul
  # and 21 more MatMul
  - {T: float32, N: 4, H: 128, C: 32, W: 128}
  # MatMul /mobilebert/encoder/layer.0/attention/self/MatMul_1
  # MatMul /mobilebert/encoder/layer.1/attention/self/MatMul_1
  # MatMul /mobilebert/encoder/layer.2/attention/self/MatMul_1
  # and 21 more MatMul
  - {T: float32, N: 4, H: 128, C: 128, W: 32}
  # MatMul /mobilebert/encoder/layer.0/ffn.0/intermediate/dense/MatMul
  # MatMul /mobilebert/encoder/layer.0/ffn.1/intermediate/dense/MatMul
  # MatMul /mobilebert/encoder/layer.0/ffn.2/intermediate/dense/MatMul
  # and 117 more MatMul
  - {T: float32, N: 1, H: 128, C: 128, W: 512}
  # MatMul /qa_outputs/MatMul
  - {T: float32, N: 1, H: 128, C: 512, W: 2}
