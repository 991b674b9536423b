op: reduce_any
summary: Whether any element along an axis is true.
extends: [_reduction, _keeps_axis, _booleans]
derive:
  decides: true
data:
  - last_decides: {input: (place == length - 1) == decides}
  - none_decides: {input: not decides}
  - few_decide: {input: (chance < 0.7 / length) == decides}
  - first_decides: {input: ((place == 0) & coin) == decides}
  - all_decide: {input: decides}
  - random
accuracy: exact
