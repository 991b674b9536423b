"""A read after cond_if does not see what the branch wrote to the variable."""

import sys

import numpy as np
from iree import compiler, runtime

MLIR = """
tosa.variable @v = dense<0> : tensor<1xi32>
func.func @main(%taken: tensor<i1>, %x: tensor<1xi32>) -> tensor<1xi32> {
  "tosa.cond_if"(%taken) ({
    "tosa.variable_write"(%x) <{name = "v"}> : (tensor<1xi32>) -> ()
    "tosa.yield"() : () -> ()
  }, {
    "tosa.yield"() : () -> ()
  }) : (tensor<i1>) -> ()
  %y = "tosa.variable_read"() <{name = "v"}> : () -> tensor<1xi32>
  return %y : tensor<1xi32>
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
module = compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
main = runtime.load_vm_flatbuffer(module, driver="local-sync").main
right, actual = 7, main(np.array(True), np.int32([7])).to_host().item(0)
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
