"""The maximum of -inf alone is the lowest finite value.

reduce_min and max_pool2d start from a finite value too.
Known as https://github.com/llvm/llvm-project/pull/222140, which adds a switch that is off here.
"""

import sys

import numpy as np
from iree import compiler, runtime

MLIR = """
func.func @main(%x: tensor<2xf32>) -> tensor<1xf32> {
  %y = "tosa.reduce_max"(%x) <{axis = 0 : i32}> : (tensor<2xf32>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
module = compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
main = runtime.load_vm_flatbuffer(module, driver="local-sync").main
right, actual = -np.inf, main(np.float32([-np.inf, -np.inf])).to_host().item(0)
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
