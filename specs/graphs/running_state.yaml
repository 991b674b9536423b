graph: running_state
summary: Keeps a variable from call to call, and reads it before and after writing it.
types:
  - {T: int8, profile: PRO-INT+EXT-VARIABLE}
  - {T: [float32, float16], profile: PRO-FP+EXT-VARIABLE}
vary:
  C: {values: [2, 8, 17], up_to: 320}
derive:
  stored: INT8 if T == int8 else FP16 if T == float16 else FP32
inputs:
  x: T[1, C]
  second_row: shape[2] = [1, 0]
  two_rows: shape[2] = [2, C]
steps:
  - variable(name='history', var_shape=[3, C], type=stored, initial_value=draw('random', T, [3, C]))
  - old = variable_read(name='history') -> T[3, C]
  - kept = slice(old, second_row, two_rows) -> T[2, C]
  - mirrored = reverse(kept, axis=1) -> T[2, C]
  - new = concat(mirrored, x, axis=0) -> T[3, C]
  - variable_write(new, name='history')
  - now = variable_read(name='history') -> T[3, C]
outputs: [old, now]
calls: 3
data: [random, positive]
