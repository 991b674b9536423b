"""A cast of int32 to bfloat16 rounds to float32 first, and so misses the nearest value."""

import sys

import numpy as np
from iree import compiler, runtime

MLIR = """
func.func @main(%x: tensor<i32>) -> tensor<bf16> {
  %y = "tosa.cast"(%x) : (tensor<i32>) -> tensor<bf16>
  return %y : tensor<bf16>
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
module = compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
main = runtime.load_vm_flatbuffer(module, driver="local-sync").main
right, actual = 2**24 + 2**17, main(np.array(2**24 + 2**16 + 1, np.int32)).to_host().item(0)
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
