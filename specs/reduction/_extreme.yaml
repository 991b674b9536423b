extends: [_reduction, _nan_mode]
types:
  - {T: [int8, int16, int32], profile: PRO-INT}
  - {T: [float32, float16], profile: PRO-FP}
  - {T: bfloat16, profile: EXT-BF16}
attrs: {axis: int32, nan_mode: [PROPAGATE, IGNORE]}
# A spec that extends this derives `sign`: 1 if it looks for the largest, and -1 if the smallest.
data:
  - stray_peak: {input: "sign * where(row_peak, positive, all_negative)"}
  - random
  - late_peak: {input: "sign * where(place == length - 1, positive, all_negative)"}
  - early_peak: {input: "sign * where(place == 0, positive, all_negative)"}
  - peak_before_last: {input: "sign * where(place == length - 2, positive, all_negative)"}
  - one_sign: {input: sign * all_negative}
  - close
  - wide
  - rare_specials
  - specials
  - runs
  - nan_or_least: {input: "where(coin, nan, -sign * inf)", when: is_float(T)}
  - zeros_of_both_signs: {input: "where(coin, small * 0.0, -sign)", when: is_float(T)}
cover:
  - T, nan_mode, axis == rank - 1
