# Written by tvgen import, from mobilebert.onnx.
extends: clamp
cases:
  # Relu /mobilebert/encoder/layer.0/ffn.0/intermediate/intermediate_act_fn/Relu
  # Relu /mobilebert/encoder/layer.0/ffn.1/intermediate/intermediate_act_fn/Relu
  # Relu /mobilebert/encoder/layer.0/ffn.2/intermediate/intermediate_act_fn/Relu
  # and 93 more Relu
  - {T: float32, shape: [1, 128, 512], min_val: 0.0, max_val: inf}
