op: top_k
summary: The largest values of each row in falling order, and their indices.
extends: _rows
vary:
  wanted: {values: [1, 2, 5, 16], up_to: 4096}
derive:
  k: min(wanted, C)
outputs:
  values: T[*outer, k]
  indices: int32[*outer, k]
attrs: {k: int32}
rules:
  k_in_range: 1 <= k <= C
limits:
  input: {then: "where(input == input, input, -inf)"}
data:
  - random
  - late_peaks: {input: "where(row_ends | row_peak, positive, all_negative)"}
  - all_negative: {when: modest}
  - small: {when: modest}
  - close: {when: modest}
  - level_rows
  # A selection by radix or by histogram finds the whole row in one bucket.
  - crowded: {input: 1 + epsilon(T) * row_ends}
  - rising: {input: "position(input.shape, -1) - C"}
  - falling: {input: "-position(input.shape, -1)", when: modest}
  - one_lane: {input: "where(position(input.shape, -1) % 64 == 3, positive, all_negative)", when: modest}
  - wide: {when: modest}
  - specials: {when: modest}
  - mostly_masked: {input: "where(any_peak, assorted, -inf)"}
  - lowest_values: {input: "where(coin, lowest, -inf)", when: modest}
  - subnormals: {input: small * smallest_normal(T) * epsilon(T), when: modest}
cover:
  - T, k == C, k > 1, C > 16
cases:
  - {outer: [70], C: 67, wanted: 3}
  - {outer: [2, 5], C: 64, wanted: 8}
  - {outer: [3], C: 300, wanted: 300}
  - {outer: [3], C: 1100, wanted: 130}
  - {outer: [2], C: 2900, wanted: 2050}
  - {outer: [1], C: 32000, wanted: 40}
  - {outer: [1], C: 151936, wanted: 50}
accuracy: {ulp: 0, flushes: false, ties: {indices: input}}
