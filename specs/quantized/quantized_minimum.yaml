op: quantized_minimum
summary: The smaller of two quantised tensors, rounded and saturated.
extends: quantized_maximum
