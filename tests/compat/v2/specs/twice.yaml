graph: twice
types:
  - {T: int32, profile: PRO-INT}
inputs:
  x: T[3]
steps:
  - y = add(x, x) -> T[3]
outputs: [y]
limits:
  x: -9..9
calls: 2
