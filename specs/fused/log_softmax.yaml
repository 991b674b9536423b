op: log_softmax
summary: The logarithm of a softmax.
extends: softmax
