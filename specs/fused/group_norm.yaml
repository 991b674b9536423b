op: group_norm
summary: A layer norm over all pixels and each run of channels.
extends: [_fused, _norm]
vary:
  N: small
  H: small
  W: {values: tails, where: value > 1}  # A group of one would hide faults on the other axes.
  groups: {values: [1, 2, 3, 8], up_to: 320}
  run: tails
derive:
  C: groups * run
  shape: "[N, H, W, C]"
  modest: N * H * W * C < 6000
  # Which of all the groups each element is in, and its place there.
  which: position(shape, 0) * groups + position(shape, 3) // run
  place: (position(shape, 1) * W + position(shape, 2)) * run + position(shape, 3) % run
  length: H * W * run
  own: (which * 7 + 3) % 11 / 5 - 1  # From -1 to 1, and different for neighbours.
  lone: place == (length - 1 + which * (length // 7 + 1)) % length
inputs:
  input: T[N, H, W, C]
  scale: T[C]
  bias: T[C]
outputs:
  output: T[N, H, W, C]
attrs: {groups: int32, epsilon: float32}
rules:
  groups_divide: groups >= 1 and C % groups == 0
data:
  - random: {input: (assorted + 2 * own) * 2**round(4 * own)}
  - few_in_group: {input: "where((place == 0) | (place == length // 2) | lone, 2 + assorted / 2, 0)", bias: zeros}
  - one_per_group: {input: "where(lone, 20, assorted / 64)", bias: zeros}
  - near_epsilon: {input: assorted * sqrt(epsilon), scale: assorted, bias: assorted / 16, when: modest}
  - large_squares: {input: 150 * small, scale: assorted, bias: assorted}
  - huge_squares: {scale: assorted, bias: assorted, when: modest}
  - small_values: {input: assorted / 4096, bias: zeros, when: modest}
  - level_groups: {input: 1001.3 * own, when: modest}
  - shifted_groups: {input: 20 * own + assorted, when: modest}
  - shifted_channels: {input: "position(shape, 3) % 5 * 2 + assorted / 2", when: modest}
  - rising: {input: floor(32 * place / length) / 4 - 4}
  - not_a_number: {input: "where(lone & (own > 0), nan, assorted)", when: modest}
cover:
  - T, N > 1, groups > 1, run > 1, H > 1
fast_paths:
  - {run: 1}  # An instance norm.
  - {H: 1, W: 1}
cases:
  - {N: 2, H: 3, W: 5, groups: 32, run: 4, epsilon: 1.0e-6}
  - {N: 2, H: 2, W: 4, groups: 32, run: 10}
  - {N: 2, H: 19, W: 21, groups: 2, run: 3}
  - {N: 1, H: 64, W: 64, groups: 2, run: 1}
  - {N: 1, H: 96, W: 100, groups: 1, run: 7}
