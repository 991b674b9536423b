extends: _shape
inputs:
  input1: shape[length]
  input2: shape[length]
