"""No conversion between fp8 and float16 compiles, though those with float32 do.

TOSA's fp8 products and pools have float16 accumulators, so they fail too.
"""

import sys

from iree import compiler

MLIR = """
func.func @main(%x: tensor<1xf8E4M3FN>) -> tensor<1xf16> {
  %y = "tosa.cast"(%x) : (tensor<1xf8E4M3FN>) -> tensor<1xf16>
  return %y : tensor<1xf16>
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
try:
    compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
except compiler.CompilerToolError as error:
    print("right: a module, actual:", *(x for x in str(error).splitlines() if "error:" in x))
    sys.exit(1)
