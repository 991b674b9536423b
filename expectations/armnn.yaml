# Arm NN 20.08 (Debian 12's 20.08-12), backend CpuRef, through examples/armnn.
# The programs named here are in examples/findings/armnn.

- reason: Stack on axis 0 copies four bytes an element, whatever the type (stack_first_axis.cpp).
  op: stack
  when: axis == 0 and output.type in [int8, uint8, int16, float16, bfloat16]
  status: [fail, unwritten, overrun, crash]

- reason: Pad copies nothing from a tensor of five axes (pad_five_axes.cpp).
  op: pad
  when: input1.rank == 5

- reason: Comparisons turn int32 into float32 (compare_int32.cpp).
  op: [equal, greater, greater_equal]
  id: "*/int32/*"
  data: [close, specials]

- reason: Abs and Neg turn int32 into float32 (unary_int32.cpp).
  op: [abs, negate]
  id: "*/int32/*"
  expected: [-2147483648 to -16777217, 16777217 to 2147483647]

- reason: A transposed convolution divides its channels by the batch size (transpose_conv_batch.cpp).
  op: transpose_conv2d
  when: input.shape[0] > 1
  status: crash

- reason: Arm NN leaves open what max pooling makes of a NaN.
  source: https://github.com/ARM-software/armnn/blob/v20.08/include/armnn/Descriptors.hpp
  op: max_pool2d
  data: &infinities [rare_specials, runs, nan_or_least]
  expected: nan

# These data sets meet the difference above too, so some right values are NaN.
- reason: Max pooling gives the lowest finite number for a window of -inf (max_pool_infinity.cpp).
  id: max_pool2d/float32/*
  data: *infinities
  expected: [-inf, nan]

- reason: Arm NN leaves open what Maximum, Minimum and BoundedReLu make of a NaN.
  source: &network https://github.com/ARM-software/armnn/blob/v20.08/include/armnn/INetwork.hpp
  op: [maximum, minimum, clamp]
  id: "*float*"
  data: [specials, specials_7]
  expected: nan

- reason: Arm NN leaves open whether Maximum and Minimum pass over a NaN.
  source: *network
  op: [maximum, minimum]
  id: "*nan_mode=IGNORE*"
  data: specials
  actual: nan

- reason: Arm NN leaves open what ArgMinMax makes of a NaN.
  source: *network
  op: argmax
  id: "*float*"
  data: [specials, rare_specials, runs, nan_or_least]
