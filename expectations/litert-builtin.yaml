# LiteRT 2.4.1 with --option target=builtin, x86-64.
# Each name is a script in examples/findings/litert.

- reason: "builtin_clamps_to_finite: an infinite result becomes the largest finite value."
  op: [add, sub, mul, reciprocal]
  id: "*/float32/*"
  data: [extremes, small, small_again, specials, wide]
  expected: [-inf to -3.4e38, 3.4e38 to inf]
  actual: [-3.4028235e38, 3.4028235e38]

- reason: "builtin_clamps_to_finite: so it does in float16."
  op: [add, sub, mul, reciprocal]
  id: "*/float16/*"
  data: [extremes, small, small_again, specials, wide]
  expected: [-inf to -65504, 65504 to inf]
  actual: [-65504, 65504]

# These data sets meet the stated difference on NaN too, so some right values are NaN.
- reason: "builtin_clamps_to_finite: an infinite maximum becomes the largest finite value."
  op: max_pool2d
  id: "*/float32/*"
  data: [nan_or_least, rare_specials, runs]
  expected: [-inf, inf, nan]

- reason: "builtin_clamps_to_finite: a NaN becomes the largest finite value."
  op: [conv3d, depthwise_conv2d]
  id: "*/float32/*"
  data: [special_input, special_pairs, special_weights]
  expected: nan
  actual: 3.4028235e38

- reason: "builtin_clamps_to_finite: so does an infinite sum of products."
  op: linear
  id: "*/float32/*"
  data: infinite_input
  expected: [-inf, inf]
  actual: [-3.4028235e38, 3.4028235e38]

- reason: "builtin_clamps_to_finite: so does a convolution's infinity, and a depthwise one's NaN."
  op: grouped_conv2d
  id: "*/float32/*"
  data: not_finite
  expected: [-inf, inf, nan]
  actual: [-3.4028235e38, 3.4028235e38]

- reason: "builtin_depthwise_hangs: it never returns with more than 4832 output channels."
  op: [depthwise_conv2d, grouped_conv2d]
  id: "*/float32/*"
  when:
    - output.shape[3] > 4832
    - op == "depthwise_conv2d" or weight.shape[3] == 1
  status: timeout

- reason: "builtin_compare_large_scale: comparisons go wrong when a scale is above 1."
  op: [quantized_equal, quantized_greater]
  when: max(input1_scale, input2_scale) > 1

- reason: "builtin_compare_aborts: a scale of exactly 1 ends the process."
  op: [quantized_equal, quantized_greater]
  when: 1 in [input1_scale, input2_scale]
  status: crash

- reason: "builtin_compare_small_scale: numbers less than 1/256 apart may compare as equal."
  op: quantized_equal
  when: &small min(input1_scale, input2_scale) < 1 / 256
  expected: 0

- reason: "builtin_compare_small_scale: neither of two such numbers is the greater."
  op: quantized_greater
  when: *small
  expected: 1

- reason: "builtin_greater_ignores_scales: int16 values are compared as they are stored."
  op: quantized_greater
  id: "*/int16/*"

# The zero points are the last two inputs. A uint8 is given as an int8, whose zero point is 128 less.
- reason: "builtin_matmul_ignores_zero_points: an int32 result is that of the stored values."
  op: [matmul, gemmlowp]
  when:
    - output.type == int32 and A.type in [int8, uint8]
    - '[zp.value[0] for zp in inputs[-2:]] != [128 * (x.type == uint8) for x in [A, B]]'

- reason: "builtin_neg_ignores_quantization: the stored value is negated."
  op: negate
  when: inputs[1].value + inputs[2].value != [0, 0]  # The zero points.

- reason: "builtin_neg_ignores_quantization: the least integer wraps."
  op: negate
  id: ["*/int8/*", "*/int16/*"]
  expected: [127, 32767]
  actual: [-128, -32768]

- reason: "builtin_div_small_quotient: a quotient far below one step gives any value."
  op: quantized_div
  data: [alike, random, specials]

- reason: "builtin_quantize_wraps: an int32 overflows on the way, and saturates at the wrong end."
  op: rescale
  id: "rescale/int32-*,scale32=false,*"
  data: [random, specials]
  expected: [-inf to -128, 127 to inf]
  actual: [-32768, -128, 127, 32767]

- reason: "builtin_rfft2d_one_column: it is wrong when the last axis has the length 1."
  op: rfft2d
  id: "*,W=1,*"

- reason: "builtin_pad_minus_zero: a fill of -0 becomes +0."
  op: pad
  id: ["pad/float32/*,fill=SPECIAL", "pad/bfloat16/*,fill=SPECIAL"]
  expected: "-0"
  actual: 0

- reason: "builtin_add_aborts: a far finer scale of the output than of an input ends the process."
  op: quantized_add
  when: max(input1_scale, input2_scale) >= output_scale * 2**(14 if output.type == int16 else 19)
  status: crash

- reason: "builtin_add_wraps: a sum wraps at 16 bits before it saturates."
  op: quantized_add
  when: output.type in [int8, uint8] and output.size >= 8
  expected: [-inf to -32768, 32767 to inf]

- reason: "builtin_sub_fine_scale: it is wrong with a far finer scale of the output."
  op: quantized_sub
  when: max(input1_scale, input2_scale) > output_scale * 2**(14 if output.type == int16 else 19)
