"""argmax of float8_e4m3 with nan_mode PROPAGATE passes over a NaN whose sign bit is set.

The input is -NaN and 1.
"""

import sys

import numpy as np
from iree import compiler, runtime

MLIR = """
func.func @main(%bits: tensor<2xi8>) -> tensor<i32> {
  %x = tensor.bitcast %bits : tensor<2xi8> to tensor<2xf8E4M3FN>
  %y = "tosa.argmax"(%x) <{axis = 0 : i32}> : (tensor<2xf8E4M3FN>) -> tensor<i32>
  return %y : tensor<i32>
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
module = compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
main = runtime.load_vm_flatbuffer(module, driver="local-sync").main
right, actual = 0, main(np.uint8([0xFF, 0x38]).view(np.int8)).to_host().item(0)
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
