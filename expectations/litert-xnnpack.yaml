# LiteRT 2.4.1 with XNNPACK, x86-64. Each name is a script in examples/findings/litert.

- reason: "xnnpack_depthwise_spreads_nan: a NaN or an infinity spoils windows that do not hold it."
  op: depthwise_conv2d
  data: special_input
  status: fail

- reason: "xnnpack_depthwise_spreads_nan: so it does in a convolution of one channel."
  op: conv2d
  id: "*,IC=1,OC=1,*"
  data: special_input
  status: fail

- reason: "xnnpack_matmul_loses_nan: a NaN becomes -inf."
  op: matmul
  id: "*/float16-float16/*"
  data: [special_A, special_B, special_B_9]
  status: fail

- reason: "xnnpack_sigmoid_large: large finite inputs give NaN."
  op: sigmoid
  id: "*/float32/*"
  data: [specials, wide]
  status: fail

- reason: "xnnpack_rsqrt_zero and xnnpack_rsqrt_large: NaN near zero, and 50% too much near the top."
  op: rsqrt
  id: "*/float32/*"
  data: [small, small_again, specials, wide]
  status: fail

- reason: "xnnpack_sine_large: large inputs give infinities and NaN."
  op: [sin, cos]
  id: "*/float32/*"
  data: [specials, wide]
  status: fail

- reason: "xnnpack_sine_minus_zero: the sine of -0 is +0."
  op: sin
  id: "*/float16/*"
  data: [many_turns, specials]
  status: fail

- reason: "xnnpack_neg_zero: the opposite of +0 is +0."
  op: negate
  id: "*/float32/*"
  data: [small, small_again, specials, wide]
  status: fail

- reason: "xnnpack_exp_overflows_early and xnnpack_exp_loses_nan: infinity from 88.38 on; 0 for NaN."
  op: exp
  id: "*/float32/*"
  data: [specials, whole_range, wide]
  status: fail

- reason: "xnnpack_exp_float16_floor: it never goes below 3.05e-5."
  op: exp
  id: "*/float16/*"
  data: [specials, whole_range, wide]
  status: fail

- reason: "xnnpack_log_large: infinity from about 2.4e38 on."
  op: log
  id: "*/float32/*"
  data: [specials, wide]
  status: fail

- reason: "xnnpack_log_float16_specials: about 88 for infinity and NaN."
  op: log
  id: "*/float16/*"
  data: specials
  status: fail
