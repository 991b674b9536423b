# The built-in conv2d, on your own shapes alone: tvgen build first_layer.yaml
extends: conv2d
cases:
  - T: int8
    WT: int8
    N: 1
    IH: 96
    IW: 96
    IC: 3
    OC: 16
    kernel: [3, 3]
    stride: [2, 2]
    pad: [0, 1, 0, 1]
    input_zp: -128
