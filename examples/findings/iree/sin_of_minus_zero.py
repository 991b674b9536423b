"""The sine of -0 is +0. TOSA's table for SIN gives -0."""

import sys

import numpy as np
from iree import compiler, runtime

MLIR = """
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = "tosa.sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
module = compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
main = runtime.load_vm_flatbuffer(module, driver="local-sync").main
right, actual = -0.0, main(np.array(-0.0, np.float32)).to_host().item(0)
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == 0 and np.signbit(actual) else 1)
