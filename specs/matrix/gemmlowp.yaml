op: gemmlowp
summary: An 8-bit matrix product with zero points and a bias, as int32. Batches may share B.
extends: _matrix
types:
  - {TA: [uint8, int8], TB: [uint8, int8]}
vary:
  shared_B: {values: [false, true], when: N > 1}
  A_zp: zero_points(TA)
  B_zp: zero_points(TB)
derive:
  BN: 1 if shared_B else N
  # The most that the sum of products, or the bias, may come to.
  most: 2**30 - 1
  reach: most // (C * 255)
inputs:
  A: TA[N, H, C]
  B: TB[BN, C, W]
  bias: int32[W]
  A_zp: TA[1] = A_zp
  B_zp: TB[1] = B_zp
outputs:
  output: int32[N, H, W]
rules:
  batch_shared_or_equal: BN in [1, N]
limits:
  B: B_zp - reach..B_zp + reach
  bias: -most..most
data:
  - random
  - largest_sums:
      A: highest - abs(small)
      B: where(position(B.shape, 2) % 2, lowest, highest) + jitter
      bias: small
  - extremes
cases:
  - {N: 1, H: 67, C: 65, W: 69, A_zp: 3, B_zp: 17}
  - {N: 1, H: 2, C: 4099, W: 3}  # Sums past 2**24.
accuracy: exact
