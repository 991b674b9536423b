op: quantized_softmax
summary: The softmax of each row of int8, in steps of 1/256 from -128.
types:
  - {T: int8}
vary:
  rank: 0..3
  outer: {rank: rank, tails: [-1]}
  C: {values: tails, where: value > 1}  # A row of one would hide faults on the other axes.
  input_scale: [0.0625, 0.1, 0.00390625, 0.0173, 0.5, 1, 3.7, 0.0001, 20]
derive:
  # So many steps below the largest, an element weighs about a twentieth as much.
  near: min(3 / input_scale, 255)
inputs:
  input: T[*outer, C]
outputs:
  output: T[*outer, C]
attrs: {input_scale: float32}
rules:
  scale_positive: input_scale > 0
inplace: [input]
data:
  - few_peaks: {input: "where(row_ends | row_peak, 127 - abs(uniform) * near, -128)"}
  - random
  - lone_peaks: {input: "where(any_peak, 127, -128)"}
  - rows_apart: {input: "100 * row_level + uniform * near / 2"}
  - level_rows: {input: 128 * row_level}
  - all_negative: {input: "-128 + any_peak * abs(uniform) * min(3 * near, 127)"}
  - rising_rows: {input: 255 * row_ramp - 128}
  # The many small terms of a long row add up to a share that counts.
  - heavy_tail: {input: "where(any_peak, 127, 127 - log(C) / input_scale + jitter)"}
fast_paths:
  - {C: 1}
cases:
  - {outer: [70], C: 67, input_scale: 0.1}
  - {outer: [3], C: 1001, input_scale: 0.0625}
  - {outer: [2, 12], C: 197, input_scale: 0.1}
  - {outer: [2], C: 4099, input_scale: 0.1}
  - {outer: [2], C: 32000, input_scale: 0.1}
# One step from the rounded result, however a half is rounded.
accuracy: {when: true, bound: 1.5}
