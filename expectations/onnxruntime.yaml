# ONNX Runtime 1.32.0, CPU provider, x86-64. Each name is a script in examples/findings/onnxruntime.

- reason: "cast_e4m3_overflow: without saturation, 480 to 496 become 448 and not NaN."
  op: cast
  id: "cast/*-float8_e4m3/*"
  data: [at_the_ends, wide]
  expected: [-496 to -480, 480 to 496]
  actual: [-448, 448]

- reason: "cast_e5m2_overflow: without saturation, 61440 to 65536 become NaN and not infinity."
  op: cast
  id: "cast/*-float8_e5m2/*"
  data: [at_the_ends, edges, near_ties, specials, wide]
  expected: [-65536 to -61440, 61440 to 65536]
  actual: nan

# These data sets meet the stated difference on NaN too, so some right values are NaN.
- reason: "max_pool_of_minus_infinity: a window of -inf gives the lowest finite value."
  op: max_pool2d
  id: "max_pool2d/float32/*"
  data: [nan_or_least, rare_specials, runs]
  expected: [-inf, nan]

- reason: "where_loses_minus_zero: a selected -0 becomes +0."
  op: select
  id: ["select/float32/*", "select/float16/*"]
  data: specials
  expected: "-0"
  actual: 0

- reason: "attention_one_query_not_causal: with a cache, one query sees every key."
  op: attention
  when: causal and query.shape[2] == 1 and 0 < offset < key.shape[2] - 1

# One data set meets both. A sum of zero, which should give the zero point, gives 0.
- reason: "quantized_add_overflows, quantized_add_loses_zero_point: with a very fine output scale."
  op: quantized_add
  when:
    - output.type in [int8, uint8]
    - 255 * (input1_scale + input2_scale) >= 2**31 * output_scale
  expected: [-128 to 255, 2.147e9 to inf]
  actual: [-128, 0]
