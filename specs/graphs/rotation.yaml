graph: rotation
summary: A loop that only passes three tensors round, each to the place of the next.
types:
  - {T: int8, profile: PRO-INT+EXT-CONTROLFLOW}
  - {T: float32, profile: PRO-FP+EXT-CONTROLFLOW}
graphs:
  unfinished:
    inputs: {left: "int32[]", a: "T[5]", b: "T[5]", c: "T[5]", none: "int32[] = 0"}
    steps:
      - more = greater(left, none) -> bool[]
    outputs: [more]
  turn:
    inputs: {left: "int32[]", a: "T[5]", b: "T[5]", c: "T[5]", one: "int32[] = 1"}
    steps:
      - fewer = sub(left, one) -> int32[]
    outputs: [fewer, c, a, b]
inputs:
  count: int32[]
  x: T[5]
  y: T[5]
  z: T[5]
steps:
  - >
    rest, first, second, third = while_loop(count, x, y, z, cond_graph=unfinished, body_graph=turn)
    -> int32[], T[5], T[5], T[5]
outputs: [rest, first, second, third]
data:
  - twice: {count: 2}
  - once: {count: 1}
  - past_8_bits: {count: 259}
