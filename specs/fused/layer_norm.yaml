op: layer_norm
summary: Each row with a mean of 0 and a variance of 1, then scaled and shifted.
extends: rms_norm
inputs:
  bias: T[C]
data:
  - random: {input: (assorted + 2 * row_level) * 2**round(4 * row_level)}
  - near_epsilon: {input: assorted * sqrt(epsilon), scale: assorted, bias: assorted / 16}
  - below_epsilon: {input: assorted * sqrt(epsilon) / 8, bias: zeros, when: modest}
  - small_values: {input: assorted / 4096, bias: zeros, when: modest}
  - one_per_row: {input: "where(row_peak, 20, assorted / 64)", bias: zeros}
  # Computed in one pass, the variance of these can fall below zero.
  - large_level: {input: 1000 * row_level}
  - large_mean: {input: 3000 + 200 * assorted}
