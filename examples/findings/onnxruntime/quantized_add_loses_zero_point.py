"""QLinearAdd loses the zero point of its output if that has a far finer scale than the inputs."""

import sys

import numpy as np
import onnx
import onnxruntime as ort

MODEL = """
<ir_version: 10, opset_import: ["": 22, "com.microsoft": 1]>
main (int8[1] x, float step) => (int8[1] y)
<float one = {1}, int8 x_zero = {1}, int8 y_zero = {3}> {
    y = com.microsoft.QLinearAdd (x, one, x_zero, x, one, x_zero, step, y_zero)
}
"""
session = ort.InferenceSession(onnx.parser.parse_model(MODEL).SerializeToString())
inputs = {"x": np.int8([1]), "step": np.array(2**-26, np.float32)}
right, actual = 3, session.run(None, inputs)[0].item()
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
