# Written by tvgen import, from mobilenet_v2.onnx.
extends: conv2d
cases:
  # Conv /mobilenet_v2/conv_stem/first_conv/convolution/Conv
  - {T: float32, N: 1, IH: 224, IW: 224, IC: 3, OC: 32, kernel: [3, 3], stride: [2, 2], pad: [1, 0, 1, 0]}
  # Conv /mobilenet_v2/conv_stem/reduce_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 112, IW: 112, IC: 32, OC: 16, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.0/expand_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 112, IW: 112, IC: 16, OC: 96, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.0/reduce_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 56, IW: 56, IC: 96, OC: 24, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.1/expand_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.2/expand_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 56, IW: 56, IC: 24, OC: 144, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.1/reduce_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 56, IW: 56, IC: 144, OC: 24, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.2/reduce_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 28, IW: 28, IC: 144, OC: 32, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.3/expand_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.4/expand_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.5/expand_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 28, IW: 28, IC: 32, OC: 192, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.3/reduce_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.4/reduce_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 28, IW: 28, IC: 192, OC: 32, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.5/reduce_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 14, IW: 14, IC: 192, OC: 64, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.6/expand_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.7/expand_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.8/expand_1x1/convolution/Conv
  # and 1 more Conv
  - {T: float32, N: 1, IH: 14, IW: 14, IC: 64, OC: 384, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.6/reduce_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.7/reduce_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.8/reduce_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 14, IW: 14, IC: 384, OC: 64, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.9/reduce_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 14, IW: 14, IC: 384, OC: 96, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.10/expand_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.11/expand_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.12/expand_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 14, IW: 14, IC: 96, OC: 576, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.10/reduce_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.11/reduce_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 14, IW: 14, IC: 576, OC: 96, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.12/reduce_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 7, IW: 7, IC: 576, OC: 160, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.13/expand_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.14/expand_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.15/expand_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 7, IW: 7, IC: 160, OC: 960, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.13/reduce_1x1/convolution/Conv
  # Conv /mobilenet_v2/layer.14/reduce_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 7, IW: 7, IC: 960, OC: 160, kernel: [1, 1]}
  # Conv /mobilenet_v2/layer.15/reduce_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 7, IW: 7, IC: 960, OC: 320, kernel: [1, 1]}
  # Conv /mobilenet_v2/conv_1x1/convolution/Conv
  - {T: float32, N: 1, IH: 7, IW: 7, IC: 320, OC: 1280, kernel: [1, 1]}
