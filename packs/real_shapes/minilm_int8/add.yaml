# Written by tvgen import, from model_quantized.onnx.
extends: add
cases:
  # Add /embeddings/Add
  # Add /embeddings/Add_1
  # Add /encoder/layer.0/attention/output/Add
  # and 11 more Add
  - {T: float32, shape1: [1, 128, 384], shape2: [1, 128, 384]}
  # Add /embeddings/LayerNorm/Add
  # Add /encoder/layer.0/attention/output/LayerNorm/Add
  # Add /encoder/layer.0/output/LayerNorm/Add
  # and 10 more Add
  - {T: float32, shape1: [1, 128, 1], shape2: [1, 1, 1]}
  # Add /embeddings/LayerNorm/Add_1
  # Add /encoder/layer.0/attention/output/LayerNorm/Add_1
  # Add /encoder/layer.0/output/LayerNorm/Add_1
  # and 10 more Add
  - {T: float32, shape1: [1, 128, 384], shape2: [1, 1, 384]}
  # DynamicQuantizeLinear /embeddings/LayerNorm/Add_1_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.0/attention/self/Reshape_3_output_0_QuantizeLinear
  # DynamicQuantizeLinear /encoder/layer.0/attention/output/LayerNorm/Add_1_output_0_QuantizeLinear
  # and 15 more DynamicQuantizeLinear
  - {T: float32, shape1: [1, 128, 384], shape2: [1, 1, 1]}
  # Add /encoder/layer.0/attention/self/query/Add
  # Add /encoder/layer.0/attention/self/key/Add
  # Add /encoder/layer.0/attention/self/value/Add
  # and 27 more Add
  - {T: float32, shape1: [1, 1, 384], shape2: [1, 128, 384]}
  # Add /encoder/layer.0/attention/self/Add
  # Add /encoder/layer.1/attention/self/Add
  # Add /encoder/layer.2/attention/self/Add
  # and 3 more Add
  - {T: float32, shape1: [1, 12, 128, 128], shape2: [1, 1, 1, 128]}
  # Add /encoder/layer.0/intermediate/dense/Add
  # Add /encoder/layer.1/intermediate/dense/Add
  # Add /encoder/layer.2/intermediate/dense/Add
  # and 3 more Add
  - {T: float32, shape1: [1, 1, 1536], shape2: [1, 128, 1536]}
  # Add /encoder/layer.0/intermediate/intermediate_act_fn/Add
  # DynamicQuantizeLinear /encoder/layer.0/intermediate/intermediate_act_fn/Mul_1_output_0_QuantizeLinear
  # Add /encoder/layer.1/intermediate/intermediate_act_fn/Add
  # and 5 more DynamicQuantizeLinear, 4 more Add
  - {T: float32, shape1: [1, 128, 1536], shape2: [1, 1, 1]}
