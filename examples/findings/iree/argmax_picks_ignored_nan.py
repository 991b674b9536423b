"""argmax with nan_mode IGNORE points at a NaN, if all else is -inf."""

import sys

import numpy as np
from iree import compiler, runtime

MLIR = """
func.func @main(%x: tensor<2xf32>) -> tensor<i32> {
  %y = "tosa.argmax"(%x) <{axis = 0 : i32, nan_mode = #tosa.nan_mode<IGNORE>}>
      : (tensor<2xf32>) -> tensor<i32>
  return %y : tensor<i32>
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
module = compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
main = runtime.load_vm_flatbuffer(module, driver="local-sync").main
right, actual = 1, main(np.float32([np.nan, -np.inf])).to_host().item(0)
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
