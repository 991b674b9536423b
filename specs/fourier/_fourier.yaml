types:
  - {T: float32, profile: EXT-FFT}
vary:
  N: small
  H: [1, 2, 4, 8, 16, 32, 64, 128, 256]
  W: {values: [1, 2, 4, 8, 16, 32, 64, 128, 256], where: H * value <= 256}
  local_bound: [false, true]
inputs:
  input_real: T[N, H, W]
rules:
  height_power_of_two: H & (H - 1) == 0
  width_power_of_two: W & (W - 1) == 0
# Dense and finite alone: a fast transform spreads each input's error over all its outputs.
data: [random, positive]
cases:
  - {N: 16, H: 8, W: 16}
  - {N: 2, H: 32, W: 32}
  - {N: 1, H: 1, W: 2048}
  - {N: 1, H: 2048, W: 1}
