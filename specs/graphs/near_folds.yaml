graph: near_folds
summary: >
  Pairs of nodes that compilers fold, fuse or merge, each in a form where the usual rewrite is
  wrong or easy to get wrong.
types:
  - {T: int8, profile: PRO-INT}
vary:
  C: [3, 8]
  value: [5, 0]
inputs:
  x: T[1, 3, 3, C]
  wide: int32[3, C]
  weight: T[2, 2, 2, C]
  bias: int32[2]
  margin: shape[8] = [0, 0, 1, 0, 0, 1, 0, 0]
  fill: T[1] = value
  x_zp: T[1] = -3
  no_zp: T[1] = 0
steps:
  # The order of two permutations matters.
  - turned = transpose(x, perms=[0, 2, 3, 1]) -> T[1, 3, C, 3]
  - swapped = transpose(turned, perms=[0, 3, 2, 1]) -> T[1, 3, C, 3]
  # These differ in an attribute alone.
  - upside_down = reverse(x, axis=1) -> T[1, 3, 3, C]
  - mirrored = reverse(x, axis=2) -> T[1, 3, 3, C]
  # A round trip that loses bits.
  - narrow = cast(wide) -> T[3, C]
  - restored = cast(narrow) -> int32[3, C]
  # The second clamp does not replace the first.
  - raised = clamp(x, min_val=-20, max_val=100, nan_mode=PROPAGATE) -> T[1, 3, 3, C]
  - limited = clamp(raised, min_val=-100, max_val=20, nan_mode=PROPAGATE) -> T[1, 3, 3, C]
  # A pad's value is not the convolution's zero point, nor the pool's padding.
  - padded = pad(x, margin, fill) -> T[1, 4, 4, C]
  - >
    sums = conv2d(padded, weight, bias, x_zp, no_zp, pad=[0, 0, 0, 0], stride=[1, 1],
    dilation=[1, 1], acc_type=INT32, local_bound=false) -> int32[1, 3, 3, 2]
  - >
    peaks = max_pool2d(padded, kernel=[2, 2], stride=[1, 1], pad=[0, 0, 0, 0], nan_mode=PROPAGATE)
    -> T[1, 3, 3, C]
outputs: [swapped, upside_down, mirrored, restored, limited, sums, peaks]
limits:
  bias: -100000..100000
data: [random, all_negative]
