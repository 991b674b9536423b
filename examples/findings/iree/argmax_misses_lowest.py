"""argmax starts from the lowest finite value, and so points at a -inf before it."""

import sys

import numpy as np
from iree import compiler, runtime

MLIR = """
func.func @main(%x: tensor<2xf32>) -> tensor<i32> {
  %y = "tosa.argmax"(%x) <{axis = 0 : i32}> : (tensor<2xf32>) -> tensor<i32>
  return %y : tensor<i32>
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
module = compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
main = runtime.load_vm_flatbuffer(module, driver="local-sync").main
right, actual = 1, main(np.float32([-np.inf, np.finfo(np.float32).min])).to_host().item(0)
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
