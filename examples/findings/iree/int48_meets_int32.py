"""An int16 convolution with a zero point lowers to a product of an int48 and an int32.

A bilinear int16 resize of one pixel fails in the same way.
"""

import sys

from iree import compiler

MLIR = """
!x = tensor<1x1x3x1xi16>
!w = tensor<1x1x2x1xi8>
!bias = tensor<1xi48>
!y = tensor<1x1x2x1xi48>
func.func @main(%x: !x, %w: !w, %bias: !bias) -> !y {
  %x_zp = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %w_zp = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y = "tosa.conv2d"(%x, %w, %bias, %x_zp, %w_zp) <{acc_type = i48,
      pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}>
      : (!x, !w, !bias, tensor<1xi16>, tensor<1xi8>) -> !y
  return %y : !y
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
try:
    compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
except compiler.CompilerToolError as error:
    print("right: a module, actual:", *(x for x in str(error).splitlines() if "error:" in x))
    sys.exit(1)
