import numpy as np


def reference(x):
    return x / np.sqrt((x * x).sum(-1, keepdims=True) + 1e-6)
