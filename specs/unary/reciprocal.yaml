op: reciprocal
summary: One over each element.
extends: [_unary, _floats]
accuracy: {ulp: 1, exact_at_specials: true}
monotonic: true
