op: silu
summary: x times its sigmoid.
extends: _gated
