# Written by tvgen import, from model_quantized.onnx.
extends: erf
cases:
  # Erf /encoder/layer.0/intermediate/intermediate_act_fn/Erf
  # Erf /encoder/layer.1/intermediate/intermediate_act_fn/Erf
  # Erf /encoder/layer.2/intermediate/intermediate_act_fn/Erf
  # and 3 more Erf
  - {T: float32, shape: [1, 128, 1536]}
