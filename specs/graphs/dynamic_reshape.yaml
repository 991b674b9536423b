graph: dynamic_reshape
summary: Reads a tensor's sizes at run time, works out a new shape from them, and reshapes to it.
types:
  - {T: int8, profile: PRO-INT}
  - {T: float32, profile: PRO-FP}
vary:
  N: [1, 2, 3]
  H: [1, 2, 5]
  W: [1, 3, 8]
  groups: [1, 2, 3]
  G: [1, 4, 5]
inputs:
  x: T[N, H, W, groups * G]
  split: shape[1] = groups
steps:
  - n = dim(x, axis=0) -> shape[1]
  - h = dim(x, axis=1) -> shape[1]
  - w = dim(x, axis=2) -> shape[1]
  - c = dim(x, axis=3) -> shape[1]
  - area = mul_shape(h, w) -> shape[1]
  - padded = add_shape(c, split) -> shape[1]
  - whole = sub_shape(padded, split) -> shape[1]
  - each = div_floor_shape(whole, split) -> shape[1]
  - target = concat_shape(n, area, split, each) -> shape[4]
  - grouped = reshape(x, target) -> T[N, H * W, groups, G]
  - y = transpose(grouped, perms=[0, 1, 3, 2]) -> T[N, H * W, G, groups]
outputs: [y]
data: [random, specials]
