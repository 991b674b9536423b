extends: matmul
cases:
  - {T: float32, N: 1, H: 2, C: 3, W: 2}
