"""A negative int48 constant is widened without its sign. Here -2**26 is scaled by 2**-26."""

import sys

from iree import compiler, runtime

MLIR = """
func.func @main() -> tensor<2xi32> {
  %c = "tosa.const"() <{values = dense<[-67108864, 0]> : tensor<2xi48>}> : () -> tensor<2xi48>
  %factor = "tosa.const"() <{values = dense<16384> : tensor<1xi16>}> : () -> tensor<1xi16>
  %shift = "tosa.const"() <{values = dense<40> : tensor<1xi8>}> : () -> tensor<1xi8>
  %in_zp = "tosa.const"() <{values = dense<0> : tensor<1xi48>}> : () -> tensor<1xi48>
  %out_zp = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %y = "tosa.rescale"(%c, %factor, %shift, %in_zp, %out_zp) <{
      scale32 = false, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, per_channel = false,
      input_unsigned = false, output_unsigned = false}>
      : (tensor<2xi48>, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}
"""
HOST = ["--iree-llvmcpu-target-cpu=host"]
module = compiler.compile_str(MLIR, target_backends=["llvm-cpu"], extra_args=HOST)
main = runtime.load_vm_flatbuffer(module, driver="local-sync").main
right, actual = -1, main().to_host().item(0)
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
