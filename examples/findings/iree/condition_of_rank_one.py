"""cond_if does not compile unless its condition has rank 0. TOSA allows any shape of size 1."""

import sys

from iree import compiler

MLIR = """
func.func @main(%c: tensor<1xi1>, %a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %y = "tosa.cond_if"(%c) ({
    tosa.yield %a : tensor<f32>
  }, {
    tosa.yield %b : tensor<f32>
  }) : (tensor<1xi1>) -> tensor<f32>
  return %y : tensor<f32>
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
try:
    compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
except compiler.CompilerToolError as error:
    print("right: a module, actual:", *(x for x in str(error).splitlines() if "error:" in x))
    sys.exit(1)
