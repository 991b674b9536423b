# Written by tvgen import, from model_quantized.onnx.
extends: gemmlowp
cases:
  # MatMulInteger /encoder/layer.0/attention/self/query/MatMul_quant (its own zero point is found at run time)
  # MatMulInteger /encoder/layer.0/attention/self/key/MatMul_quant (its own zero point is found at run time)
  # MatMulInteger /encoder/layer.0/attention/self/value/MatMul_quant (its own zero point is found at run time)
  # and 21 more MatMulInteger
  - {TA: uint8, TB: int8, N: 1, H: 128, C: 384, W: 384, A_zp: 117, B_zp: 0}
  # MatMulInteger /encoder/layer.0/intermediate/dense/MatMul_quant (its own zero point is found at run time)
  # MatMulInteger /encoder/layer.1/intermediate/dense/MatMul_quant (its own zero point is found at run time)
  # MatMulInteger /encoder/layer.2/intermediate/dense/MatMul_quant (its own zero point is found at run time)
  # and 3 more MatMulInteger
  - {TA: uint8, TB: int8, N: 1, H: 128, C: 384, W: 1536, A_zp: 117, B_zp: 0}
  # MatMulInteger /encoder/layer.0/output/dense/MatMul_quant (its own zero point is found at run time)
  # MatMulInteger /encoder/layer.1/output/dense/MatMul_quant (its own zero point is found at run time)
  # MatMulInteger /encoder/layer.2/output/dense/MatMul_quant (its own zero point is found at run time)
  # and 3 more MatMulInteger
  - {TA: uint8, TB: int8, N: 1, H: 128, C: 1536, W: 384, A_zp: 117, B_zp: 0}
