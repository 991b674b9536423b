"""Cast to float8e5m2 with saturate=0 gives NaN from 61440 up to 65536.

ONNX's table for Cast gives infinity for all that rounds beyond 57344.
"""

import sys

import numpy as np
import onnx
import onnxruntime as ort

MODEL = """
<ir_version: 10, opset_import: ["": 22]>
main (float[1] x) => (float[1] y) {
    narrow = Cast <to = 19, saturate = 0> (x)
    y = Cast <to = 1> (narrow)
}
"""
session = ort.InferenceSession(onnx.parser.parse_model(MODEL).SerializeToString())
inputs = {"x": np.float32([61440])}
right, actual = np.inf, session.run(None, inputs)[0].item()
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
