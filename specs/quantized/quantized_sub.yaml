op: quantized_sub
summary: The difference of two quantised tensors, rounded and saturated.
extends: quantized_add
