# The Compute Library 20.08 (Debian 12's 20.08+dfsg-7), NEON, through examples/compute_library.
# The programs named here are in examples/findings/compute_library.

- reason: gemmlowp reads B with the signedness of A (gemmlowp_mixed_signs.cpp).
  id: [gemmlowp/int8-uint8/*, gemmlowp/uint8-int8/*]
  mode: &runs [plain, repeat, strided]

- reason: gemmlowp is wrong when each batch has a B of its own (gemmlowp_batches.cpp, gemmlowp_batch_offsets.cpp).
  id: gemmlowp/*,shared_B=false,*
  mode: *runs
  status: [fail, unwritten]

- reason: Floor goes through int32 (floor_large.cpp).
  id: floor/float32/*
  data: [wide, specials, edges]
  expected: [-inf to -2147483648, "-0", 2147483648 to inf, nan]
  actual: [-2147483648, 0, 2147483648]

- reason: The library leaves open what max pooling makes of a NaN.
  source: &pooling https://github.com/ARM-software/ComputeLibrary/blob/v20.08/arm_compute/runtime/NEON/functions/NEPoolingLayer.h
  id: max_pool2d/float32/*,nan_mode=IGNORE,*
  data: &infinities [rare_specials, runs, nan_or_least]
  actual: nan

# These data sets meet the difference above too, so some results are NaN.
- reason: Max pooling gives the lowest finite number for a window of -inf (max_pool_infinity.cpp).
  id: max_pool2d/float32/*
  data: *infinities
  actual: [-3.4028235e38, nan]

- reason: Padded pooling of one pixel reads outside its input (pool_one_pixel.cpp).
  op: [avg_pool2d, max_pool2d]
  when: input.shape[1:3] == [1, 1] and max(pad) > 0
  mode: *runs
  status: [fail, crash]

- reason: Average pooling of int8 gives one too much for negative means (avg_pool_negative.cpp).
  op: avg_pool2d
  id: avg_pool2d/int8/*
  when: inputs[1].value == inputs[2].value  # The two zero points.
  mode: *runs
  within: 1

- reason: Maximum and minimum of quantised int8 truncate (quantized_maximum.cpp).
  id: [quantized_maximum/int8/*, quantized_minimum/int8/*]
  mode: *runs
  within: 1

- reason: Subtraction of 16 bits swaps its inputs if a last axis is 1 (subtract_swapped.cpp).
  op: quantized_sub
  id: "*/int16/*"
  when: &one_column "1 in input1.shape[-1:] + input2.shape[-1:]"
  mode: *runs

- reason: Subtraction of 8 bits truncates when the last axis is broadcast (subtract_truncated.cpp).
  op: quantized_sub
  id: "*int8/*"
  when: *one_column
  mode: *runs
  within: 1

- reason: In a row's tail, a sum and its zero point overflow int32 (add_tail_overflows.cpp).
  op: [quantized_add, quantized_sub]
  id: "*int8/*"
  when: output_zp != 0
  mode: *runs
  expected: [-inf to -2.147e9, 2.147e9 to inf]
  actual: [-128, 0, 127]

- reason: The unary functions' validate() accepts an output of any shape (unary_output_shape.cpp).
  op: [abs, negate]
  id: "*/breaks=output_shape,*"
  mode: validate

- reason: The library leaves open what a maximum or a minimum makes of a NaN.
  source: &elementwise https://github.com/ARM-software/ComputeLibrary/blob/v20.08/arm_compute/runtime/NEON/functions/NEElementwiseOperations.h
  id: [maximum/float32/*, minimum/float32/*]
  data: [specials]
  expected: nan

- reason: The library leaves open whether a maximum or a minimum passes over a NaN.
  source: *elementwise
  id: ["maximum/float32/nan_mode=IGNORE,*", "minimum/float32/nan_mode=IGNORE,*"]
  data: [specials]
  actual: nan

- reason: The library leaves open how a mean is rounded when it moves to another zero point.
  source: *pooling
  op: avg_pool2d
  id: avg_pool2d/int8/*
  when: inputs[1].value != inputs[2].value
  mode: *runs
  within: 1

# The rest are no faults: the library's headers promise no more. They have no source key, since a
# stated difference covers only wrong values.

# https://github.com/ARM-software/ComputeLibrary/blob/v20.08/arm_compute/core/Types.h
- reason: The library rounds a pooled size down, where TOSA wants it whole, and states no least stride.
  op: [avg_pool2d, max_pool2d]
  id: ["*/breaks=output_height,*", "*/breaks=output_width,*", "*/breaks=stride_positive,*"]
  mode: validate

# https://github.com/ARM-software/ComputeLibrary/blob/v20.08/arm_compute/core/TensorShape.h
- reason: Leading axes of size 1 do not count in the library, so ranks may differ.
  id: ["*/breaks=same_rank,*", "*/breaks=output_shape,output.rank=*"]
  mode: validate

# https://github.com/ARM-software/ComputeLibrary/blob/v20.08/arm_compute/core/QuantizationInfo.h
- reason: The library states no limits for a scale or an offset.
  id: ["quantized_*/breaks=*_positive,*", "quantized_*/breaks=*_zero_point*"]
  mode: validate

# The other modes show that validate() accepts these nodes when the output has its shape.
# https://github.com/ARM-software/ComputeLibrary/blob/v20.08/arm_compute/runtime/NEON/functions/NEGEMMLowpMatrixMultiplyCore.h
- reason: gemmlowp does not promise to work out the shape of an output that has none.
  id: gemmlowp/*/N=*
  mode: validate
