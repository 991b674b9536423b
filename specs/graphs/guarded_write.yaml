graph: guarded_write
summary: Writes a variable in one branch alone, so that running the other branch shows.
types:
  - {T: int8, profile: PRO-INT+EXT-CONTROLFLOW+EXT-VARIABLE}
  - {T: float32, profile: PRO-FP+EXT-CONTROLFLOW+EXT-VARIABLE}
derive:
  stored: INT8 if T == int8 else FP32
graphs:
  writing:
    inputs: {a: "T[5]"}
    steps:
      - variable_write(a, name='latest')
      - same = identity(a) -> T[5]
    outputs: [same]
  passing:
    inputs: {a: "T[5]"}
    steps:
      - mirrored = reverse(a, axis=0) -> T[5]
    outputs: [mirrored]
inputs:
  condition: bool[]
  x: T[5]
steps:
  - variable(name='latest', var_shape=[5], type=stored, initial_value=draw('random', T, [5]))
  - y = cond_if(condition, x, then_graph=writing, else_graph=passing) -> T[5]
  - now = variable_read(name='latest') -> T[5]
outputs: [y, now]
data:
  - not_taken: {condition: false}
  - taken: {condition: true}
