"""Other programs' formats. `tosa` and `onnx` need extras, so import them late."""
