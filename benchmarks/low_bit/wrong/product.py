"""A call of either low-bit product."""

from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.fused.wrong.family import F32, Array, Attrs, Call
from benchmarks.low_bit.weights import unpack


class Product(Call):
    """Computes in float64, so that a fault is its only error."""

    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.x: Array = inputs[0].astype(np.float64)
        self.w = unpack(inputs, attrs)
        self.m, self.k = self.shape
        self.n, self.blocks = self.w.scales.shape
        self.is_gguf = "format" in attrs
        self.format: str = attrs["format"] if self.is_gguf else attrs["input_types"][1]
        self.scale_type: str = "" if self.is_gguf else attrs["input_types"][2]
        self.has_zeros = len(inputs) > 3

    def right(self, x: Array = None, **changes: Any) -> Array:
        """Multiply, with other activations or other fields of the weights if they are given."""
        return (self.x if x is None else x) @ replace(self.w, **changes).decoded().T

    def part(self, start: int, stop: int) -> Array:
        """Sum the terms in a range of K."""
        return self.x[:, start:stop] @ self.w.decoded()[:, start:stop].T

    def outputs(self, result: Array) -> list[Array]:
        return [result.astype(F32 if self.is_gguf else self.dtype)]


def misstrided(rows: Array, stride: int) -> Array:
    """Read a dense matrix with a wrong row stride, finding zeros past its end."""
    places = np.arange(len(rows))[:, None] * stride + np.arange(rows.shape[1])
    return np.append(rows, rows.dtype.type(0))[np.minimum(places, rows.size)]
