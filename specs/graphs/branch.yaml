graph: branch
summary: Adds or subtracts two tensors, by a condition that is given at run time.
types:
  - {T: int32, profile: PRO-INT+EXT-CONTROLFLOW}
  - {T: [float32, float16], profile: PRO-FP+EXT-CONTROLFLOW}
vary:
  shape: [[], [17], [3, 5]]
  condition_shape: [[], [1], [1, 1]]
graphs:
  adding:
    inputs: {a: "T[*shape]", b: "T[*shape]"}
    steps:
      - sum = add(a, b) -> T[*shape]
      - larger = maximum(a, b, nan_mode=PROPAGATE) -> T[*shape]
    outputs: [sum, larger]
  subtracting:
    inputs: {a: "T[*shape]", b: "T[*shape]"}
    steps:
      - difference = sub(a, b) -> T[*shape]
      - smaller = minimum(a, b, nan_mode=PROPAGATE) -> T[*shape]
    outputs: [difference, smaller]
inputs:
  condition: bool[*condition_shape]
  x: T[*shape]
  y: T[*shape]
steps:
  - >
    first, second = cond_if(condition, x, y, then_graph=adding, else_graph=subtracting)
    -> T[*shape], T[*shape]
outputs: [first, second]
limits:
  x: -10**9..10**9
  y: -10**9..10**9
data:
  - taken: {condition: true}
  - not_taken: {condition: false}
