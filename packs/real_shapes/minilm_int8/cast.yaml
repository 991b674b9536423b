# Written by tvgen import, from model_quantized.onnx.
extends: cast
cases:
  # DequantizeLinear /embeddings/word_embeddings/Gather_output_0_DequantizeLinear
  # DequantizeLinear /embeddings/token_type_embeddings/Gather_output_0_DequantizeLinear
  - {T: int8, OUT: float32, shape: [1, 128, 384]}
  # Cast /Cast
  - {T: int32, OUT: float32, shape: [1, 1, 1, 128]}
  # DynamicQuantizeLinear /embeddings/LayerNorm/Add_1_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.0/attention/self/Reshape_3_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.0/attention/output/LayerNorm/Add_1_output_0_QuantizeLinear
  # and 15 more DynamicQuantizeLinear
  - {T: float32, OUT: int8, shape: [1, 128, 384]}
  # Cast /encoder/layer.0/attention/self/query/MatMul_output_0_output_quantized_cast
  # Cast /encoder/layer.0/attention/self/key/MatMul_output_0_output_quantized_cast
  # Cast /encoder/layer.0/attention/self/value/MatMul_output_0_output_quantized_cast
  # and 27 more Cast
  - {T: int32, OUT: float32, shape: [1, 128, 384]}
  # Cast /encoder/layer.0/intermediate/dense/MatMul_output_0_output_quantized_cast
  # Cast /encoder/layer.1/intermediate/dense/MatMul_output_0_output_quantized_cast
  # Cast /encoder/layer.2/intermediate/dense/MatMul_output_0_output_quantized_cast
  # and 3 more Cast
  - {T: int32, OUT: float32, shape: [1, 128, 1536]}
  # DynamicQuantizeLinear /encoder/layer.0/intermediate/intermediate_act_fn/Mul_1_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.1/intermediate/intermediate_act_fn/Mul_1_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.2/intermediate/intermediate_act_fn/Mul_1_output_0_QuantizeLinear
  # and 3 more DynamicQuantizeLinear
  - {T: float32, OUT: int8, shape: [1, 128, 1536]}
