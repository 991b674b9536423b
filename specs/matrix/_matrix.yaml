vary:
  N: small
  H: tails
  C: tails
  W: tails
cover:  # Tails on all three axes, behind whole tiles.
  - types, H > 16, C > 16, W > 16
work: N * H * C * W
fast_paths:
  - {H: 1}
  - {W: 1}
