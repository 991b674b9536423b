# LiteRT 2.4.1 with --option target=builtin, x86-64.
# Each name is a script in examples/findings/litert.

- reason: "builtin_clamps_to_finite: an infinite result becomes the largest finite value."
  op: [add, sub, mul, reciprocal]
  id: ["*/float32/*", "*/float16/*"]
  data: [extremes, small, small_again, specials, wide]
  status: fail

- reason: "builtin_clamps_to_finite: an infinite maximum becomes the largest finite value."
  op: max_pool2d
  id: "*/float32/*"
  data: [nan_or_least, rare_specials, runs]
  status: fail

- reason: "builtin_clamps_to_finite: a NaN becomes the largest finite value."
  op: [conv3d, depthwise_conv2d]
  id: "*/float32/*"
  data: [special_input, special_weights]
  status: fail

- reason: "builtin_depthwise_hangs: it never returns with more than 4832 output channels."
  op: depthwise_conv2d
  id: "*/float32/*,C=32787,*"
  status: timeout

- reason: "builtin_compare_large_scale: comparisons go wrong when a scale is above 1."
  op: [quantized_equal, quantized_greater]
  id: ["*/scale1=1.75,*,power=0,*", "*,power=17,*"]
  status: fail

- reason: "builtin_compare_aborts: a scale of exactly 1 ends the process."
  op: [quantized_equal, quantized_greater]
  id: ["*/scale1=1,*,power=0,*", "*,scale2=1,*,power=0,*"]
  status: crash

- reason: "builtin_compare_small_scale: numbers less than 1/256 apart may compare as equal."
  op: [quantized_equal, quantized_greater]
  id: "*,power=-27,*"
  status: fail

- reason: "builtin_greater_ignores_scales: int16 values are compared as they are stored."
  op: quantized_greater
  id: "*/int16/*"
  status: fail

- reason: "builtin_matmul_ignores_zero_points: an int32 result is that of the stored values."
  op: [matmul, gemmlowp]
  status: fail

- reason: "builtin_neg_ignores_quantization: the stored value is negated."
  op: negate
  id: ["*/int8/*", "*/int16/*"]
  status: fail

- reason: "builtin_div_small_quotient: a quotient far below one step gives any value."
  op: quantized_div
  data: [alike, random, specials]
  status: fail

- reason: "builtin_quantize_wraps: an int32 overflows on the way, and saturates at the wrong end."
  op: rescale
  id: "rescale/int32-*,scale32=false,*"
  data: [random, specials]
  status: fail

- reason: "builtin_rfft2d_one_column: it is wrong when the last axis has the length 1."
  op: rfft2d
  id: "*,W=1,*"
  status: fail

- reason: "builtin_pad_minus_zero: a fill of -0 becomes +0."
  op: pad
  id: ["pad/float32/*,fill=SPECIAL", "pad/bfloat16/*,fill=SPECIAL"]
  status: fail
