# Written by tvgen import, from mobilenet_v2.onnx.
extends: add
cases:
  # Add /mobilenet_v2/layer.1/Add
  - {T: float32, shape1: [1, 56, 56, 24], shape2: [1, 56, 56, 24]}
  # Add /mobilenet_v2/layer.3/Add
  # Add /mobilenet_v2/layer.4/Add
  - {T: float32, shape1: [1, 28, 28, 32], shape2: [1, 28, 28, 32]}
  # Add /mobilenet_v2/layer.6/Add
  # Add /mobilenet_v2/layer.7/Add
  # Add /mobilenet_v2/layer.8/Add
  - {T: float32, shape1: [1, 14, 14, 64], shape2: [1, 14, 14, 64]}
  # Add /mobilenet_v2/layer.10/Add
  # Add /mobilenet_v2/layer.11/Add
  - {T: float32, shape1: [1, 14, 14, 96], shape2: [1, 14, 14, 96]}
  # Add /mobilenet_v2/layer.13/Add
  # Add /mobilenet_v2/layer.14/Add
  - {T: float32, shape1: [1, 7, 7, 160], shape2: [1, 7, 7, 160]}
