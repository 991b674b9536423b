"""A vendor's decorated functions."""

import numpy as np

import tvcheck


@tvcheck.kernel("softmax", types="float32", when="x.shape[0] == 2", modes="views")
def softmax(x, dim, out):
    terms = np.exp(x - x.max(dim, keepdims=True))
    out[...] = terms / terms.sum(dim, keepdims=True)


@tvcheck.kernel("matmul", types="float32", layouts={"b": "N W C"}, batched=True, precision="tf32")
def product(a, b):
    return a @ b.swapaxes(1, 2)
