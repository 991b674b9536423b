op: ceil
summary: Each element rounded up.
extends: [_unary, _floats]
data: [halves, edges]
accuracy: {ulp: 0.5, exact_at_specials: true}
monotonic: true
