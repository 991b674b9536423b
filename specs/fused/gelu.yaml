op: gelu
summary: x times the normal distribution's share below x, or an estimate of that by tanh.
extends: _gated
vary:
  approximate: [NONE, TANH]
attrs: {approximate: [NONE, TANH]}
cases:
  - {shape: [2, 17, 33], approximate: NONE}
  - {shape: [2, 17, 33], approximate: TANH}
  - {shape: [3, 3072], approximate: NONE}
  - {shape: [3, 3072], approximate: TANH}
