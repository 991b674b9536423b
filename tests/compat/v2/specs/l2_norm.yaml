op: l2_norm
ref: l2_norm.py:reference
types: [{T: float32}]
vary: {C: {values: [3], up_to: 3}}
inputs: {x: "T[2, C]"}
outputs: {y: "T[2, C]"}
data: [random]
accuracy: derived
