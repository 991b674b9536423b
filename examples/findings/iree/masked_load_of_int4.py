"""A conv2d with int4 weights and a zero point gets a masked load that has no lowering."""

import sys

from iree import compiler

MLIR = """
!x = tensor<3x3x3x16xi8>
!w = tensor<1x3x3x16xi4>
!bias = tensor<1xi32>
!y = tensor<3x1x1x1xi32>
func.func @main(%x: !x, %w: !w, %bias: !bias) -> !y {
  %x_zp = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %w_zp = "tosa.const"() <{values = dense<0> : tensor<1xi4>}> : () -> tensor<1xi4>
  %y = "tosa.conv2d"(%x, %w, %bias, %x_zp, %w_zp) <{acc_type = i32,
      pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}>
      : (!x, !w, !bias, tensor<1xi8>, tensor<1xi4>) -> !y
  return %y : !y
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
try:
    compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
except compiler.CompilerToolError as error:
    print("right: a module, actual:", *(x for x in str(error).splitlines() if "error:" in x))
    sys.exit(1)
