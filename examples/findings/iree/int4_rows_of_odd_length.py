"""For AVX2, a conv2d misreads int4 weights whose rows start in the middle of a byte.

Each row of weights is 1 and sixteen zeros, and so is the input, so each output is 1.
"""

import sys

import numpy as np
from iree import compiler, runtime

ROW = [1] + [0] * 16
MLIR = f"""
!x = tensor<2x1x17x17xi8>
!w = tensor<16x1x1x17xi4>
!y = tensor<2x1x17x16xi32>
func.func @main(%x: !x) -> !y {{
  %known = "tosa.const"() <{{values = dense<{[[[ROW]]] * 16}> : !w}}> : () -> !w
  %w = util.optimization_barrier %known : !w
  %bias = "tosa.const"() <{{values = dense<0> : tensor<1xi32>}}> : () -> tensor<1xi32>
  %x_zp = "tosa.const"() <{{values = dense<-1> : tensor<1xi8>}}> : () -> tensor<1xi8>
  %w_zp = "tosa.const"() <{{values = dense<0> : tensor<1xi4>}}> : () -> tensor<1xi4>
  %y = "tosa.conv2d"(%x, %w, %bias, %x_zp, %w_zp) <{{acc_type = i32,
      pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}}>
      : (!x, !w, tensor<1xi32>, tensor<1xi8>, tensor<1xi4>) -> !y
  return %y : !y
}}
"""
AVX2 = ["--iree-llvmcpu-target-cpu=x86-64-v3"]
module = compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=AVX2)
main = runtime.load_vm_flatbuffer(module, driver="local-sync").main
actual = np.unique(main(np.tile(np.int8(ROW) - 1, (2, 1, 17, 1))).to_host()).tolist()
print(f"right [1], actual {actual}")
sys.exit(0 if actual == [1] else 1)
