"""A strided transpose_conv2d multiplies inputs by zeros that pad its weights.

The second output is reached by no input, so it is the bias. An infinite input makes it NaN.
"""

import sys

import numpy as np
from iree import compiler, runtime

MLIR = """
!one = tensor<1x1x1x1xf32>
!scalar = tensor<1xf32>
func.func @main(%x: !one, %w: !one) -> !one {
  %zero = "tosa.const"() <{values = dense<0.0> : !scalar}> : () -> !scalar
  %y = "tosa.transpose_conv2d"(%x, %w, %zero, %zero, %zero) <{acc_type = f32, local_bound = true,
      out_pad = array<i64: 0, 0, 0, 1>, stride = array<i64: 1, 2>}>
      : (!one, !one, !scalar, !scalar, !scalar) -> tensor<1x1x2x1xf32>
  %second = tensor.extract_slice %y[0, 0, 1, 0] [1, 1, 1, 1] [1, 1, 1, 1]
      : tensor<1x1x2x1xf32> to !one
  return %second : !one
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
module = compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
main = runtime.load_vm_flatbuffer(module, driver="local-sync").main
right, actual = 0, main(*np.float32([np.inf, 1]).reshape(2, 1, 1, 1, 1)).to_host().item(0)
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
