# Written by tvgen import, from model_quantized.onnx.
extends: reduce_max
cases:
  # DynamicQuantizeLinear /embeddings/LayerNorm/Add_1_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.0/attention/self/Reshape_3_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.0/attention/output/LayerNorm/Add_1_output_0_QuantizeLinear
  # and 15 more DynamicQuantizeLinear
  - {T: float32, shape: [49152], axis: 0}
  # DynamicQuantizeLinear /encoder/layer.0/intermediate/intermediate_act_fn/Mul_1_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.1/intermediate/intermediate_act_fn/Mul_1_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.2/intermediate/intermediate_act_fn/Mul_1_output_0_QuantizeLinear
  # and 3 more DynamicQuantizeLinear
  - {T: float32, shape: [196608], axis: 0}
