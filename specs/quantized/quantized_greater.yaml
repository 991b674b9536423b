op: quantized_greater
summary: Whether the first quantised tensor stands for the larger number.
extends: quantized_equal
