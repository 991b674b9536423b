op: erf
summary: The error function.
extends: _activation
accuracy: {ulp: 5}
