"""A cast to fp8 gives zero for a value that rounds up to the smallest normal one."""

import sys

import numpy as np
from iree import compiler, runtime

MLIR = """
func.func @main(%x: tensor<1xf32>) -> tensor<1xf32> {
  %narrow = "tosa.cast"(%x) : (tensor<1xf32>) -> tensor<1xf8E4M3FN>
  %kept = util.optimization_barrier %narrow : tensor<1xf8E4M3FN>
  %y = "tosa.cast"(%kept) : (tensor<1xf8E4M3FN>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
module = compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
main = runtime.load_vm_flatbuffer(module, driver="local-sync").main
right, actual = 2**-6, main(np.float32([0.0155])).to_host().item(0)
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
