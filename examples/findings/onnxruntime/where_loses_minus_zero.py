"""Where turns a selected -0 into +0.

Known as https://github.com/microsoft/onnxruntime/issues/32191.
"""

import sys

import numpy as np
import onnx
import onnxruntime as ort

MODEL = """
<ir_version: 10, opset_import: ["": 22]>
main (bool[1] condition, float[1] a, float[1] b) => (float[1] y) {
    y = Where (condition, a, b)
}
"""
session = ort.InferenceSession(onnx.parser.parse_model(MODEL).SerializeToString())
inputs = {"condition": np.array([True]), "a": np.float32([-0.0]), "b": np.float32([1])}
right, actual = -0.0, session.run(None, inputs)[0].item()
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == 0 and np.signbit(actual) else 1)
