# Written by tvgen import, from model_quantized.onnx.
extends: reduce_max
cases:
  # DynamicQuantizeLinear /embeddings/LayerNorm/Add_1_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.0/attention/self/Reshape_3_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.0/attention/output/LayerNorm/Add_1_output_0_QuantizeLinear
  # and 15 more DynamicQuantizeLinear
  - {T: float32, shape: [49152], axis: 0}
  # Softmax /encoder/layer.0/attention/self/Softmax
  # Softmax /encoder/layer.1/attention/self/Softmax
  # Softmax /encoder/layer.2/attention/self/Softmax
  # and 3 more Softmax
  - {T: float32, shape: [1, 12, 128, 128], axis: 3}
  # DynamicQuantizeLinear /encoder/layer.0/intermediate/intermediate_act_fn/Mul_1_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.1/intermediate/intermediate_act_fn/Mul_1_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.2/intermediate/intermediate_act_fn/Mul_1_output_0_QuantizeLinear
  # and 3 more DynamicQuantizeLinear
  - {T: float32, shape: [196608], axis: 0}
