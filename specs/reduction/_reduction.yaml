extends: _along_axis
derive:
  length: shape[axis]
  place: position(shape, axis)
  reduced: put(shape, axis, 1)
inputs:
  input: T[*shape]
cases:
  - {shape: [17, 3, 19], axis: 1}
  - {shape: [19, 33], axis: 1}
