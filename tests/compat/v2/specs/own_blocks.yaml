extends: mx_quantize
cases:
  - {T: float16, TE: float4_e2m1, outer: [], K: 32, scale_rule: FLOOR}
