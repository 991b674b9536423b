op: reduce_mean
summary: The mean along an axis, which stays with length 1.
extends: _on_an_axis
derive:
  reduced: put(shape, axis, 1)
outputs:
  output: T[*reduced]
rules:
  output_shape: reduced == put(shape, axis, 1)
data:
  - few_in_row
  - positive: {input: 0.125 + abs(assorted)}
  - random: {input: 2 * assorted}
  - one_per_row: {input: "where(row_peak, 100 + 50 * row_level, 0)"}
  - one_hot_rows
  - level_rows
  - rising_rows
  - large_sums: {input: abs(huge_squares)}
  - scaled_rows: {when: modest}
  - tiny_terms: {input: 4 * smallest_normal(T) * (1 + abs(assorted))}
  - not_finite: {input: "where(any_peak & (row_level > -0.5), where(row_level > 0.5, nan, inf * row_level), assorted)", when: modest}
cover:
  - T, axis == rank - 1, axis == 0, length > 16
cases:
  - {shape: [70, 67], axis: 1}
  - {shape: [17, 3, 19], axis: 1}
  - {shape: [2, 49, 67], axis: 1}
  - {shape: [6, 768], axis: 1}
  - {shape: [1100, 9], axis: 0}
  - {shape: [2, 4096], axis: 1}
  - {shape: [4099, 3], axis: 0}
  - {shape: [1, 70001], axis: 1}
  # Rows of an odd length start at every alignment. Kernels change their method with the length.
  - {shape: [4, 263], axis: 1}
  - {shape: [4, 521], axis: 1}
  - {shape: [4, 1031], axis: 1}
  - {shape: [2, 2053], axis: 1}
