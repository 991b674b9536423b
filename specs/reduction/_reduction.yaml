extends: _along_axis
derive:
  length: shape[axis]
  place: position(shape, axis)
inputs:
  input: T[*shape]
outputs:
  output: T[*put(shape, axis, 1)]
