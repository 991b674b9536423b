# Written by tvgen import, from model_quantized.onnx.
extends: mul
cases:
  # DequantizeLinear /embeddings/word_embeddings/Gather_output_0_DequantizeLinear
  # DequantizeLinear /embeddings/token_type_embeddings/Gather_output_0_DequantizeLinear
  # DynamicQuantizeLinear /embeddings/LayerNorm/Add_1_output_0_QuantizeLinear
  # and 17 more DynamicQuantizeLinear
  - {T: float32, shape1: [1, 128, 384], shape2: [1, 1, 1]}
  # Mul /Mul
  - {T: float32, shape1: [1, 1, 1, 128], shape2: [1, 1, 1, 1]}
  # Div /embeddings/LayerNorm/Div
  # Div /encoder/layer.0/attention/output/LayerNorm/Div
  # Div /encoder/layer.0/output/LayerNorm/Div
  # and 10 more Div
  - {T: float32, shape1: [1, 128, 384], shape2: [1, 128, 1]}
  # Mul /embeddings/LayerNorm/Mul
  # Mul /encoder/layer.0/attention/self/query/MatMul_quant_output_scale_mul
  # Mul /encoder/layer.0/attention/self/key/MatMul_quant_output_scale_mul
  # and 40 more Mul
  - {T: float32, shape1: [1, 128, 384], shape2: [1, 1, 384]}
  # Mul /encoder/layer.0/attention/self/query/MatMul_quant_scales_mul
  # Mul /encoder/layer.0/attention/self/key/MatMul_quant_scales_mul
  # Mul /encoder/layer.0/attention/self/value/MatMul_quant_scales_mul
  # and 27 more Mul
  - {T: float32, shape1: [1], shape2: [384]}
  # Div /encoder/layer.0/attention/self/Div
  # Div /encoder/layer.1/attention/self/Div
  # Div /encoder/layer.2/attention/self/Div
  # and 3 more Div
  - {T: float32, shape1: [1, 12, 128, 128], shape2: [1, 1, 1, 1]}
  # Mul /encoder/layer.0/intermediate/dense/MatMul_quant_scales_mul
  # Mul /encoder/layer.1/intermediate/dense/MatMul_quant_scales_mul
  # Mul /encoder/layer.2/intermediate/dense/MatMul_quant_scales_mul
  # and 3 more Mul
  - {T: float32, shape1: [1], shape2: [1536]}
  # Mul /encoder/layer.0/intermediate/dense/MatMul_quant_output_scale_mul
  # Mul /encoder/layer.1/intermediate/dense/MatMul_quant_output_scale_mul
  # Mul /encoder/layer.2/intermediate/dense/MatMul_quant_output_scale_mul
  # and 3 more Mul
  - {T: float32, shape1: [1, 128, 1536], shape2: [1, 1, 1536]}
  # Div /encoder/layer.0/intermediate/intermediate_act_fn/Div
  # Mul /encoder/layer.0/intermediate/intermediate_act_fn/Mul_1
  # DynamicQuantizeLinear /encoder/layer.0/intermediate/intermediate_act_fn/Mul_1_output_0_QuantizeLinear
  # and 5 more Div, 5 more Mul, 5 more DynamicQuantizeLinear
  - {T: float32, shape1: [1, 128, 1536], shape2: [1, 1, 1]}
  # Mul /encoder/layer.0/intermediate/intermediate_act_fn/Mul
  # Mul /encoder/layer.1/intermediate/intermediate_act_fn/Mul
  # Mul /encoder/layer.2/intermediate/intermediate_act_fn/Mul
  # and 3 more Mul
  - {T: float32, shape1: [1, 128, 1536], shape2: [1, 128, 1536]}
