# Written by tvgen import, from mobilenet_v2.onnx.
extends: depthwise_conv2d
cases:
  # Conv /mobilenet_v2/conv_stem/conv_3x3/convolution/Conv
  - {T: float32, N: 1, IH: 112, IW: 112, C: 32, M: 1, kernel: [3, 3], pad: [1, 1, 1, 1]}
  # Conv /mobilenet_v2/layer.0/conv_3x3/convolution/Conv
  - {T: float32, N: 1, IH: 112, IW: 112, C: 96, M: 1, kernel: [3, 3], stride: [2, 2], pad: [1, 0, 1, 0]}
  # Conv /mobilenet_v2/layer.1/conv_3x3/convolution/Conv
  - {T: float32, N: 1, IH: 56, IW: 56, C: 144, M: 1, kernel: [3, 3], pad: [1, 1, 1, 1]}
  # Conv /mobilenet_v2/layer.2/conv_3x3/convolution/Conv
  - {T: float32, N: 1, IH: 56, IW: 56, C: 144, M: 1, kernel: [3, 3], stride: [2, 2], pad: [1, 0, 1, 0]}
  # Conv /mobilenet_v2/layer.3/conv_3x3/convolution/Conv
  # Conv /mobilenet_v2/layer.4/conv_3x3/convolution/Conv
  - {T: float32, N: 1, IH: 28, IW: 28, C: 192, M: 1, kernel: [3, 3], pad: [1, 1, 1, 1]}
  # Conv /mobilenet_v2/layer.5/conv_3x3/convolution/Conv
  - {T: float32, N: 1, IH: 28, IW: 28, C: 192, M: 1, kernel: [3, 3], stride: [2, 2], pad: [1, 0, 1, 0]}
  # Conv /mobilenet_v2/layer.6/conv_3x3/convolution/Conv
  # Conv /mobilenet_v2/layer.7/conv_3x3/convolution/Conv
  # Conv /mobilenet_v2/layer.8/conv_3x3/convolution/Conv
  # and 1 more Conv
  - {T: float32, N: 1, IH: 14, IW: 14, C: 384, M: 1, kernel: [3, 3], pad: [1, 1, 1, 1]}
  # Conv /mobilenet_v2/layer.10/conv_3x3/convolution/Conv
  # Conv /mobilenet_v2/layer.11/conv_3x3/convolution/Conv
  - {T: float32, N: 1, IH: 14, IW: 14, C: 576, M: 1, kernel: [3, 3], pad: [1, 1, 1, 1]}
  # Conv /mobilenet_v2/layer.12/conv_3x3/convolution/Conv
  - {T: float32, N: 1, IH: 14, IW: 14, C: 576, M: 1, kernel: [3, 3], stride: [2, 2], pad: [1, 0, 1, 0]}
  # Conv /mobilenet_v2/layer.13/conv_3x3/convolution/Conv
  # Conv /mobilenet_v2/layer.14/conv_3x3/convolution/Conv
  # Conv /mobilenet_v2/layer.15/conv_3x3/convolution/Conv
  - {T: float32, N: 1, IH: 7, IW: 7, C: 960, M: 1, kernel: [3, 3], pad: [1, 1, 1, 1]}
