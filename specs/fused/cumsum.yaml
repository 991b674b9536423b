op: cumsum
summary: The sum up to each element along an axis, or from it.
extends: _on_an_axis
types:
  - {T: [float32, float16, bfloat16, int32]}
vary:
  exclusive: [false, true]
  reverse: [false, true]
attrs: {axis: int32, exclusive: bool, reverse: bool}
limits:
  input: {range: -(highest(T) // length)..highest(T) // length, when: T == int32}
data:
  # Whole numbers have exact sums, so one term shows among any number of them.
  - plus_minus
  - few_in_row
  - random: {when: modest}
  - positive: {when: modest}
  - ones: {input: 1}
  - one_hot_rows: {when: modest}
  # The sum stays small only if the large terms are added in order, and in float32.
  - large_pairs: {input: "(1 - 2 * (place % 2)) * 4096 + small", when: modest}
  - one_huge: {input: "where(any_peak, 2**15, assorted / 1024)", when: is_float(T) and modest}
  - not_finite: {input: "where(any_peak, where(row_level > 0.5, nan, inf * row_level), assorted)", when: is_float(T) and modest}
cover:
  - T, exclusive, reverse, axis == rank - 1, length > 16
cases:
  - {shape: [5, 67], axis: 1, exclusive: true, reverse: true}
  - {shape: [2, 67, 19], axis: 1, exclusive: true}
  - {shape: [3, 768], axis: 1, reverse: true}
  - {shape: [1100, 3], axis: 0}
  - {shape: [2, 4099], axis: 1}
  - {shape: [1, 4099], axis: 1, exclusive: true}
  - {shape: [1, 4099], axis: 1, reverse: true}
  - {shape: [1, 4099], axis: 1, exclusive: true, reverse: true}
  - {shape: [1, 50257], axis: 1}
