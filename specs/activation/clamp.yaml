op: clamp
summary: Each element limited to a range.
extends: [_activation, _nan_mode]
types:
  - {T: int8, profile: PRO-INT}
  - {T: int16, profile: EXT-INT16}
  - {T: [float32, float16], profile: PRO-FP}
  - {T: bfloat16, profile: EXT-BF16}
vary:
  min_val: "[0.0, -inf, -2.75, 1.5] if is_float(T) else [0, lowest(T), -100, 37]"
  max_val:
    values: "[6.0, inf, -0.5, 1.5] if is_float(T) else [6, highest(T), -1, 37]"
    where: value >= min_val
attrs: {min_val: T, max_val: T, nan_mode: [PROPAGATE, IGNORE]}
rules:
  bounds_ordered: not min_val > max_val
  bounds_not_nan: min_val == min_val and max_val == max_val
derive:
  step: epsilon(T) * 2 if is_float(T) else 1
data:
  - at_bounds: {input: "where(coin, min_val, max_val) + small * step"}
fast_paths:
  - {min_val: 0, max_val: 6, T: [int8, int16]}
  - {min_val: 0.0, max_val: 6.0, T: [float32, float16, bfloat16]}
cover:
  - T, min_val, max_val
