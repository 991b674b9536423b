extends: _along_axis
derive:
  length: shape[axis]
  place: position(shape, axis)
  reduced: put(shape, axis, 1)
inputs:
  input: T[*shape]
