"""The cosine and sine of a large angle lie far outside -1 to 1."""

import sys

import numpy as np
from iree import compiler, runtime

MLIR = """
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = "tosa.cos"(%x) : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
module = compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
main = runtime.load_vm_flatbuffer(module, driver="local-sync").main
right, actual = np.cos(1e9), main(np.array(1e9, np.float32)).to_host().item(0)
print(f"right {right}, actual {actual}")
sys.exit(0 if abs(actual) <= 1 else 1)
