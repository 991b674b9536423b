op: max_pool2d
types:
  - {T: int8, profile: PRO-INT}
vary:
  C: {values: [1, 2], up_to: 2}
  nan_mode: [PROPAGATE]
window:
  over: [H, W]
  kernel: [2]
  stride: 1..2
  pad: {values: 0..1, where: "value < kernel[i // 2]"}
inputs:
  input: T[1, IH, IW, C]
outputs:
  output: T[1, OH, OW, C]
attrs: [kernel, stride, pad, nan_mode]
data: [random, all_negative]
accuracy: exact
