op: rms_norm
summary: Each row over the root of its mean square, then scaled.
extends: [_rows, _norm]
inputs:
  scale: T[C]
outputs:
  output: T[*outer, C]
data:
  - random: {input: assorted * 2**round(4 * row_level)}
  - few_in_row: {scale: assorted}
  - one_per_row: {input: "where(row_peak, 20, assorted / 64)"}
  - near_epsilon: {input: assorted * sqrt(epsilon), scale: assorted}
  - large_squares: {scale: assorted}
  - huge_squares: {scale: assorted, when: modest}
  - tiny_squares: {scale: assorted, when: modest}
  - below_epsilon: {input: assorted * sqrt(epsilon) / 8, when: modest}
  - small_values: {input: assorted / 4096, when: modest}
  - level_rows: {scale: assorted}
  - shifted_rows: {scale: assorted, when: modest}
  - rising_rows: {scale: assorted, when: modest}
  - one_outlier: {input: "where(any_peak, 30000, assorted)", scale: assorted, when: modest}
  - zero_rows: {input: "where(row_level < 0.5, 0, assorted)", when: modest}
  - large_scale: {input: 100 * assorted, scale: 300 * assorted, when: modest}
  - not_a_number: {input: "where(any_peak & (row_level > 0), nan, assorted)", when: modest}
cover:
  - T, epsilon, C > 16
cases:
  - {outer: [38], C: 35}
  - {outer: [2, 3, 2], C: 128, epsilon: 1.0e-6}
  - {outer: [4], C: 768, epsilon: 1.0e-12}
  - {outer: [2], C: 4096}
  - {outer: [2], C: 5120, epsilon: 1.0e-6}
  - {outer: [1], C: 18432}
  # Rows of an odd length start at every alignment. Kernels change their method with the length.
  - {outer: [4], C: 263}
  - {outer: [3], C: 521, epsilon: 1.0e-6}
  - {outer: [3], C: 1031, epsilon: 1.0e-6}
  - {outer: [2], C: 2053}
  - {outer: [2], C: 8201}
