"""A float16 softmax compiles to a call of fmaxf, which the linker cannot find.

https://github.com/iree-org/iree/issues/14187 had the same symptom, and was closed as mended.
"""

import sys

from iree import compiler

MLIR = """
!row = tensor<1x8xf16>
!one = tensor<1x1xf16>
func.func @main(%x: !row) -> !row {
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %top = "tosa.reduce_max"(%x) <{axis = 1 : i32}> : (!row) -> !one
  %below = "tosa.sub"(%x, %top) : (!row, !one) -> !row
  %powers = "tosa.exp"(%below) : (!row) -> !row
  %sum = "tosa.reduce_sum"(%powers) <{axis = 1 : i32}> : (!row) -> !one
  %share = "tosa.reciprocal"(%sum) : (!one) -> !one
  %y = "tosa.mul"(%powers, %share, %shift) : (!row, !one, tensor<1xi8>) -> !row
  return %y : !row
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
try:
    compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
except compiler.CompilerToolError as error:
    print("right: a module, actual:", *(x for x in str(error).splitlines() if "error:" in x))
    sys.exit(1)
