"""QLinearAdd saturates at the wrong end from 2**31 steps on."""

import sys

import numpy as np
import onnx
import onnxruntime as ort

MODEL = """
<ir_version: 10, opset_import: ["": 22, "com.microsoft": 1]>
main (int8[1] x, float step) => (int8[1] y)
<float one = {1}, int8 x_zero = {0}, int8 y_zero = {0}> {
    y = com.microsoft.QLinearAdd (x, one, x_zero, x, one, x_zero, step, y_zero)
}
"""
session = ort.InferenceSession(onnx.parser.parse_model(MODEL).SerializeToString())
inputs = {"x": np.int8([1]), "step": np.array(2**-30, np.float32)}
right, actual = 127, session.run(None, inputs)[0].item()
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
