graph: loop
summary: Takes Fibonacci steps on two tensors, as often as a count that is given at run time.
types:
  - {T: int32, profile: PRO-INT+EXT-CONTROLFLOW}
  - {T: float32, profile: PRO-FP+EXT-CONTROLFLOW}
vary:
  shape: [[], [17], [3, 5]]
graphs:
  unfinished:
    inputs: {left: "int32[]", a: "T[*shape]", b: "T[*shape]", none: "int32[] = 0"}
    steps:
      - more = greater(left, none) -> bool[]
    outputs: [more]
  step:
    inputs: {left: "int32[]", a: "T[*shape]", b: "T[*shape]", one: "int32[] = 1"}
    steps:
      - fewer = sub(left, one) -> int32[]
      - older = identity(b) -> T[*shape]
      - newer = add(a, b) -> T[*shape]
    outputs: [fewer, older, newer]
inputs:
  count: int32[]
  x: T[*shape]
  y: T[*shape]
steps:
  - >
    rest, before, result = while_loop(count, x, y, cond_graph=unfinished, body_graph=step)
    -> int32[], T[*shape], T[*shape]
outputs: [rest, before, result]
limits:
  x: -10**6..10**6
  y: -10**6..10**6
data:
  - seven_times: {count: 7}
  - never: {count: 0}
  - once: {count: 1}
