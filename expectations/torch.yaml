# PyTorch 2.13.0, eager, on x86-64. Each name is a script in examples/findings/torch.

- reason: "max_pool_of_int8_raises: channels-last pooling counts pixels in the element's own type."
  op: max_pool2d
  when:
    - input.type in [int8, int16]
    - input.shape[1] * input.shape[2] > (127 if input.type == int8 else 32767)
  status: crash

# The adapter adds padding that is uneven, or more than half the window, to the input.
- reason: "max_pool_of_int8_raises: so it does where padding makes the image that large."
  op: max_pool2d
  when:
    - input.type in [int8, int16]
    - pad[::2] != pad[1::2] or 2 * pad[0] > kernel[0] or 2 * pad[2] > kernel[1]
    - >-
      (input.shape[1] + pad[0] + pad[1]) * (input.shape[2] + pad[2] + pad[3])
      > (127 if input.type == int8 else 32767)
  status: crash

- reason: "erf_of_small_bfloat16: an approximation with an absolute error loses small results."
  op: erf
  id: "erf/bfloat16/*"
  within: 3e-7
  expected: -1e-4 to 1e-4

- reason: "log_softmax_float16_overflows: a sum of exponentials beyond 65,504 gives -inf."
  op: log_softmax
  when: input.type == float16 and input.shape[axis] > 65504
  expected: -100 to -11
  actual: -inf

- reason: "quantized_add_overflows: a sum and its zero point overflow int32, and saturate wrongly."
  op: quantized_add
  when: output_zp != 0
  expected: [-inf to -2.147e9, 2.147e9 to inf]
  actual: [-128, 0, 127]

# These three need a CPU with avx512_bf16, and are stale on any other.
- reason: "strided_bfloat16_conv: with a stride and one column of output, terms are lost."
  op: [conv2d, conv3d, depthwise_conv2d, grouped_conv2d]
  when: input.type == bfloat16 and output.shape[-2] == 1 and max(stride) > 1

- reason: "conv3d_of_one_plane: one channel of depth 1 gives any values."
  op: conv3d
  when:
    - input.type == bfloat16 and input.shape[1] == 1 and input.shape[4] == 1
    - weight.shape[1] > 1 and weight.shape[3] > 1 and pad[::2] == pad[1::2]

- reason: "bfloat16_conv_spreads_nan: with odd channels, a NaN spoils windows that do not hold it."
  op: [conv2d, conv3d, depthwise_conv2d, grouped_conv2d, transpose_conv2d]
  when: input.type == bfloat16 and (op == "depthwise_conv2d" or weight.shape[-1] % 2 == 1)
  data: [not_finite, special_input, special_pairs]
  actual: nan
