# IREE 3.14.0, llvm-cpu, x86-64. Each name is a script in examples/findings/iree.

- reason: "argmax_misses_fp8_nan: a NaN with its sign bit set is passed over."
  op: argmax
  id: "argmax/float8_e4m3/*"
  data: nan_or_least

- reason: "argmax_misses_lowest: after -inf, the lowest finite value is passed over."
  op: argmax
  id: "argmax/*float*nan_mode=PROPAGATE*"
  data: specials

- reason: "argmax_picks_ignored_nan: among NaNs and -inf, the result is 0."
  op: argmax
  id: "argmax/*float*nan_mode=IGNORE*"
  data: [nan_or_least, specials]
  actual: 0

- reason: "extreme_of_infinities: the search starts from a finite value."
  op: [max_pool2d, reduce_max, reduce_min]
  id: "*float*"
  data: [nan_or_least, runs]
  expected: [-inf, inf]
  actual: [-3.4028235e38 to -65504, 65504 to 3.4028235e38]

- reason: "cast_to_bfloat16_rounds_twice: an int32 goes through float32."
  id: "cast/int32-bfloat16/*"
  data: near_ties
  within: 64  # The most that rounding an int32 to float32 moves it.

- reason: "cast_to_smallest_normal_fp8: what rounds up to it becomes zero."
  id: "cast/*-float8_*"
  data: [at_the_smallest, near_ties, wide]
  expected: [-0.015625 to -0.0146, -6.11e-5 to -5.3e-5, 5.3e-5 to 6.11e-5, 0.0146 to 0.015625]
  actual: ["-0", 0]

- reason: "int4_rows_of_odd_length: for AVX2, every second row of weights is misread."
  id: "conv2d/int8-int4/*IC=17,*kernel=1-1,*"

- reason: "negative_int48_constant: it is widened without its sign."
  id: "const/int48/*"
  expected: -140737488355328 to -1
  actual: 140737488355328 to 281474976710655

- reason: "sin_cos_of_large: the result lies far outside -1 to 1."
  id: ["cos/float32/*", "cos/bfloat16/*"]
  data: [specials, wide]
  actual: [-inf to -1, 1 to inf, nan]

- reason: "sin_cos_of_large, sin_near_zero, sin_of_minus_zero: these data sets meet them all."
  id: ["sin/float32/*", "sin/bfloat16/*"]
  data: [many_turns, specials, wide]

- reason: "sin_of_minus_zero: float16 meets only this one."
  id: "sin/float16/*"
  data: [many_turns, specials, wide]
  expected: "-0"
  actual: 0

- reason: "transpose_conv_spreads_infinity: inputs meet the zeros that pad the weights."
  id: "transpose_conv2d/*float*"
  data: special_input
  actual: nan

- reason: "write_in_branch_is_lost: a later read gives the old value."
  op: graph
  id: "graph/guarded_write/*"
  data: taken

# The rest are errors of the compiler.

- reason: "condition_of_rank_one: only a condition of rank 0 compiles."
  op: graph
  id: "graph/branch/*condition_shape=1*"
  status: crash

- reason: "float16_softmax: fmaxf is not linked."
  op: graph
  id: "graph/softmax_steps/float16/*"
  status: crash

- reason: "fp8_to_float16: no conversion between the two compiles."
  op: [avg_pool2d, conv2d, conv3d, depthwise_conv2d, matmul, transpose_conv2d]
  id: "*/float8_*"
  status: crash

- reason: "fp8_to_float16: no conversion between the two compiles."
  id: ["cast/float16-float8_*", "cast/float8_*-float16/*"]
  status: crash

- reason: "int48_meets_int32: the lowering multiplies unlike types."
  id: ["conv2d/int16/*", "resize/int16-int48/*"]
  status: crash

- reason: "int48_meets_int32, rewrite_breaks_type_rules: one or the other, by the window."
  id: ["depthwise_conv2d/int16/*", "transpose_conv2d/int16/*"]
  status: crash

- reason: "rewrite_breaks_type_rules: the rewritten node casts, pads or reverses int4."
  id: ["depthwise_conv2d/int8-int4/*", "transpose_conv2d/int8-int4/*"]
  status: crash

- reason: "masked_load_of_int4: it has no lowering."
  id: "conv2d/int8-int4/*"
  status: crash
