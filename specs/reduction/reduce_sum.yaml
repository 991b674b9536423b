op: reduce_sum
summary: The sum along an axis.
extends: [_reduction, _keeps_axis, _numbers]
limits:
  input: {range: -(highest(T) // length)..highest(T) // length, when: T == int32}
data:
  - random
  - impulse
  - positive
  - few_terms: {input: "where(chance < 2 / length, random, 0)"}
  - few_in_row: {when: is_float(T)}
  - few_specials: {input: "where(chance < 0.7 / length, specials, random)"}
  - extremes: {when: T == int32}
  - close
cases:
  - {shape: [17, 3, 19], axis: 1}
  - {shape: [19, 33], axis: 1}
  - {shape: [1001, 9], axis: 1, T: [float32, float16, bfloat16]}
  - {shape: [37, 1001], axis: 0, T: [float32, float16, bfloat16]}
accuracy:
  dot_product:
    length: shape[axis]
    accumulator: float32 if T == bfloat16 else T
    input:
      input: position(shape, axis)
