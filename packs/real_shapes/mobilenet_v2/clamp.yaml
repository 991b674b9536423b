# Written by tvgen import, from mobilenet_v2.onnx.
extends: clamp
cases:
  # Clip /mobilenet_v2/conv_stem/first_conv/activation/Clip
  # Clip /mobilenet_v2/conv_stem/conv_3x3/activation/Clip
  - {T: float32, shape: [1, 112, 112, 32], min_val: 0.0, max_val: 6.0}
  # Clip /mobilenet_v2/layer.0/expand_1x1/activation/Clip
  - {T: float32, shape: [1, 112, 112, 96], min_val: 0.0, max_val: 6.0}
  # Clip /mobilenet_v2/layer.0/conv_3x3/activation/Clip
  - {T: float32, shape: [1, 56, 56, 96], min_val: 0.0, max_val: 6.0}
  # Clip /mobilenet_v2/layer.1/expand_1x1/activation/Clip
  # Clip /mobilenet_v2/layer.1/conv_3x3/activation/Clip
  # Clip /mobilenet_v2/layer.2/expand_1x1/activation/Clip
  - {T: float32, shape: [1, 56, 56, 144], min_val: 0.0, max_val: 6.0}
  # Clip /mobilenet_v2/layer.2/conv_3x3/activation/Clip
  - {T: float32, shape: [1, 28, 28, 144], min_val: 0.0, max_val: 6.0}
  # Clip /mobilenet_v2/layer.3/expand_1x1/activation/Clip
  # Clip /mobilenet_v2/layer.3/conv_3x3/activation/Clip
  # Clip /mobilenet_v2/layer.4/expand_1x1/activation/Clip
  # and 2 more Clip
  - {T: float32, shape: [1, 28, 28, 192], min_val: 0.0, max_val: 6.0}
  # Clip /mobilenet_v2/layer.5/conv_3x3/activation/Clip
  - {T: float32, shape: [1, 14, 14, 192], min_val: 0.0, max_val: 6.0}
  # Clip /mobilenet_v2/layer.6/expand_1x1/activation/Clip
  # Clip /mobilenet_v2/layer.6/conv_3x3/activation/Clip
  # Clip /mobilenet_v2/layer.7/expand_1x1/activation/Clip
  # and 5 more Clip
  - {T: float32, shape: [1, 14, 14, 384], min_val: 0.0, max_val: 6.0}
  # Clip /mobilenet_v2/layer.10/expand_1x1/activation/Clip
  # Clip /mobilenet_v2/layer.10/conv_3x3/activation/Clip
  # Clip /mobilenet_v2/layer.11/expand_1x1/activation/Clip
  # and 2 more Clip
  - {T: float32, shape: [1, 14, 14, 576], min_val: 0.0, max_val: 6.0}
  # Clip /mobilenet_v2/layer.12/conv_3x3/activation/Clip
  - {T: float32, shape: [1, 7, 7, 576], min_val: 0.0, max_val: 6.0}
  # Clip /mobilenet_v2/layer.13/expand_1x1/activation/Clip
  # Clip /mobilenet_v2/layer.13/conv_3x3/activation/Clip
  # Clip /mobilenet_v2/layer.14/expand_1x1/activation/Clip
  # and 3 more Clip
  - {T: float32, shape: [1, 7, 7, 960], min_val: 0.0, max_val: 6.0}
  # Clip /mobilenet_v2/conv_1x1/activation/Clip
  - {T: float32, shape: [1, 7, 7, 1280], min_val: 0.0, max_val: 6.0}
