op: softmax
summary: Exponentials, as shares of their sum along an axis.
extends: _on_an_axis
inplace: [input]
derive:
  # Leaves room to multiply by log2(e).
  vast: highest(T) / 2
data:
  - lone_peaks
  # Few terms make up each sum, so that every one of them shows.
  - few_peaks: {input: "where(row_ends | any_peak, assorted / 2, -24)"}
  - random: {input: 2 * assorted}
  - level_rows
  - rising_rows
  - far_below: {when: modest}
  - far_above: {when: modest}
  - stray_peaks: {input: "where(any_peak, 100, -20)"}
  - masked: {input: "where(coin | any_peak, assorted, -inf)", when: modest}
  - masked_start: {input: "where(place < floor((length - 1) * (3 + row_level) / 4 + 0.99), -inf, row_ramp)"}
  - masked_end: {input: "where(place > (length - 1) * (1 + row_level) / 4, -inf, assorted)", when: modest}
  - one_seen: {input: "where(any_peak, assorted - 30, -inf)", when: modest}
  - steep_fall: {input: -120 * row_ramp, when: modest}
  - steep_rise: {input: 240 * row_ramp - 120, when: modest}
  - lowest_rows: {input: "-vast * where(any_peak, 0.5, 1)", when: modest}
  - highest_rows: {input: "vast * where(any_peak, 1, 0.5)", when: modest}
  - rows_apart: {input: 2000 * row_level + 8 * small, when: modest}
  - no_result: {input: "where(row_level < -0.5, -inf, where(any_peak & (row_level > 0), where(row_level > 0.5, nan, inf), assorted))", when: modest}
cover:
  - T, axis == rank - 1, axis == 0, length > 16
cases:
  - {shape: [70, 67], axis: 1}
  - {shape: [17, 3, 19], axis: 1}
  - {shape: [2, 67, 35], axis: 1}
  - {shape: [2, 3, 8, 64], axis: 3}
  - {shape: [6, 768], axis: 1}
  - {shape: [1100, 5], axis: 0}
  - {shape: [3, 4096], axis: 1}
  - {shape: [1, 32000], axis: 1}
  - {shape: [1, 151936], axis: 1}
  # Rows of an odd length start at every alignment. Kernels change their method with the length.
  - {shape: [4, 131], axis: 1}
  - {shape: [4, 263], axis: 1}
  - {shape: [4, 521], axis: 1}
  - {shape: [4, 1031], axis: 1}
  - {shape: [2, 2053], axis: 1}
  - {shape: [2, 8201], axis: 1}
