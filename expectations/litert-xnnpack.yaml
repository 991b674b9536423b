# LiteRT 2.4.1 with XNNPACK, x86-64. Each name is a script in examples/findings/litert.

- reason: "xnnpack_depthwise_spreads_nan: a NaN or an infinity spoils windows that do not hold it."
  op: depthwise_conv2d
  data: special_input
  actual: [nan, -inf]  # float16 clips a NaN to -inf.

- reason: "xnnpack_depthwise_spreads_nan: so it does in a convolution of one channel."
  op: conv2d
  id: "*,IC=1,OC=1,*"
  data: special_input
  actual: [nan, -inf]

- reason: "xnnpack_depthwise_spreads_nan: and in one whose groups have one channel."
  op: grouped_conv2d
  id: "*/float32/*,group_in=1,group_out=1,*"
  data: not_finite
  actual: nan

# These data sets meet the stated difference on float16 sums too, so some wrong values are finite.
- reason: "xnnpack_depthwise_spreads_nan: there float16 clips the NaN to -inf."
  op: grouped_conv2d
  id: "*/float16/*,group_in=1,group_out=1,*"
  data: not_finite
  actual: -inf to 100

- reason: "xnnpack_matmul_loses_nan: a NaN becomes -inf."
  op: matmul
  id: "*/float16-float16/*"
  expected: nan
  actual: -inf

- reason: "xnnpack_sigmoid_large: large finite inputs give NaN."
  op: sigmoid
  id: "*/float32/*"
  data: [specials, wide]
  actual: [nan, 0 to 1e-30]  # The small ones are a stated difference.

- reason: "xnnpack_rsqrt_zero and xnnpack_rsqrt_large: NaN near zero, and 50% too much near the top."
  op: rsqrt
  id: "*/float32/*"
  data: [small, small_again, specials, wide]
  actual: [nan, -inf, inf, 8e-20 to 1.7e-19]

- reason: "xnnpack_sine_large: large inputs give infinities and NaN."
  op: [sin, cos]
  id: "*/float32/*"
  data: [specials, wide]
  actual: [nan, -inf, inf, 0]  # The zero is that of xnnpack_sine_minus_zero.

- reason: "xnnpack_sine_minus_zero: the sine of -0 is +0."
  op: sin
  id: "*/float16/*"
  data: [many_turns, specials]
  expected: -6.2e-5 to -0
  actual: 0

- reason: "xnnpack_neg_zero: the opposite of +0 is +0."
  op: negate
  id: "*/float32/*"
  data: [small, small_again, specials, wide]
  expected: -1.2e-38 to -0
  actual: 0

- reason: "xnnpack_exp_overflows_early and xnnpack_exp_loses_nan: infinity from 88.38 on; 0 for NaN."
  op: exp
  id: "*/float32/*"
  data: [specials, whole_range, wide]
  expected: [2.4e38 to 3.41e38, nan]
  actual: [inf, 0]

- reason: "xnnpack_exp_float16_floor: it never goes below 3.05e-5."
  op: exp
  id: "*/float16/*"
  data: [specials, whole_range, wide]
  expected: [0 to 3.05e-5, nan]
  actual: 3.05e-5 to 3.06e-5

# These data sets meet the stated difference near 1 too.
- reason: "xnnpack_log_large: wrong from about 2.4e38 on, and for infinity and NaN."
  op: log
  id: "*/float32/*"
  data: [specials, wide]
  expected: [-0.7 to 88.73, inf, nan]
  actual: [-0.7 to 89, inf]

- reason: "xnnpack_log_float16_specials: about 88 for infinity and NaN."
  op: log
  id: "*/float16/*"
  data: specials
  expected: [inf, nan]
  actual: 88 to 89

# These data sets meet the stated difference within 10 of zero too.
- reason: "xnnpack_gelu_float16_slope: by tanh, the result keeps falling with x."
  op: gelu
  id: "*/float16/*,approximate=TANH"
  data: [past_exp, specials, to_saturation, wide]
  expected: [-0.01 to -0, nan]
  actual: -inf to -0.001

- reason: "xnnpack_attention_mixes_batches: with one key head, all batches share their keys."
  op: attention
  when: key.shape[0] > 1 and key.shape[1] == 1
  status: [fail, crash, timeout]

- reason: "builtin_add_aborts: a far finer scale of the output than of an input ends the process."
  op: quantized_add
  when: max(input1_scale, input2_scale) >= output_scale * 2**(14 if output.type == int16 else 19)
  status: crash
