# ggml 0.12.0 (llama.cpp b9222), the CPU device, on x86-64. Each name is a script in
# examples/findings/ggml.

- reason: "supported_type_aborts: the CPU has these kernels in float32 alone."
  op: [argmax, group_norm, layer_norm, pad, reduce_mean, reduce_sum, rms_norm, softmax, top_k]
  id: ["*/float16/*", "*/bfloat16/*"]
  status: crash

- reason: "supported_type_aborts: the CPU lacks these kernels in bfloat16."
  op: [clamp, conv2d, conv3d, gelu, grouped_conv2d, silu, swiglu, transpose_conv2d]
  id: "*/bfloat16/*"
  status: crash

- reason: "supported_type_aborts: the CPU lacks these kernels for integers."
  id: ["pad/int*", "tile/int8/*"]
  status: crash

- reason: "supported_type_aborts: the CPU casts no integer but int32, to and from float32."
  id:
    - cast/int8-*
    - cast/int16-*
    - cast/*-int8/*
    - cast/*-int16/*
    - cast/*float16-int32/*
    - cast/int32-*float16/*
  status: crash

- reason: "depthwise_misreads_float16: 16-bit weights are read as float32, and past their end."
  op: [depthwise_conv2d, grouped_conv2d]
  id:
    - depthwise_conv2d/*float16*
    - grouped_conv2d/*float16/*,group_in=1,group_out=1,*

- reason: "depthwise_column_aborts: a channels-last input of one column is taken for neither layout."
  op: depthwise_conv2d
  when: input.shape[2] == 1 and input.shape[1] > 1 and output.shape[3] > 1
  status: crash

- reason: "depthwise_pixel_mixes_weights: an input of one pixel makes it misread channels-last weights."
  op: depthwise_conv2d
  id: "*/float32/*"
  when: input.shape[1:3] == [1, 1] and input.shape[3] > 1 and product(weight.shape[:2]) > 1

- reason: "transpose_conv_first_image: only the first image of a batch is computed."
  op: transpose_conv2d
  when: input.shape[0] > 1

- reason: "pool_misreads_bfloat16: bfloat16 is read as float16."
  op: [avg_pool2d, max_pool2d]
  id: "*/bfloat16/*"

- reason: "max_pool_of_minus_infinity: the maximum starts from the lowest finite value."
  id: max_pool2d/float32/*
  expected: -inf
  actual: -3.5e38 to -3.4e38

- reason: "max_pool_of_minus_infinity: the same, in data whose NaN differs as stated."
  id: max_pool2d/float32/*
  data: [nan_or_least, rare_specials, runs]

- reason: "flash_attention_overflows: float16 values are summed in float16 before they are divided."
  id: attention/float16/*
  expected: [-65504 to -1000, 1000 to 65504]
  actual: [-inf, inf]

- reason: "clamp_ignores_strides: all rows of a view are taken to lie one pitch apart."
  op: clamp
  mode: views
  status: [fail, overrun, crash]
