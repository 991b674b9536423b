"""The sine of a small negative angle is off by 6e-8, so even its sign is wrong."""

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
right, actual = -1e-10, main(np.array(-1e-10, np.float32)).to_host().item(0)
print(f"right {right}, actual {actual}")
sys.exit(0 if abs(actual / right - 1) < 1e-3 else 1)
