"""Roundings and orders of summation for the right products. Arrays are float32."""

from typing import Any

import numpy as np

from benchmarks.fused.wrong.family import F32, Array
from benchmarks.low_bit.weights import Weights, in_blocks, joined


def through(values: Array, dtype: np.dtype[Any]) -> Array:
    return values.astype(dtype).astype(F32)


def flushed(values: Array, dtype: np.dtype[Any] = F32) -> Array:
    least = 2.0**-14 if dtype == np.float16 else 2.0**-126
    return np.where(np.abs(values) < least, np.copysign(F32.type(0), values), values)


def cut(values: Array, bits: int) -> Array:
    """Keep `bits` bits of the fraction, rounding towards zero."""
    return (values.view(np.uint32) >> (23 - bits) << (23 - bits)).view(F32)


def symmetric(x: Array, size: int, step_type: np.dtype[Any] = F32) -> Array:
    """Quantise to ±127. The levels come from the exact step, which is then stored narrower."""
    runs = in_blocks(x, size).astype(np.float64)
    step = np.abs(runs).max(-1, keepdims=True) / 127
    levels = np.trunc(runs / np.where(step == 0, 1, step) + np.copysign(0.5, runs))
    return joined(levels * through(step, step_type), x.shape[1]).astype(F32)


def asymmetric(x: Array, size: int) -> Array:
    """Quantise to 256 levels that span the block and zero, with a whole zero point."""
    runs = in_blocks(x, size).astype(np.float64)
    low, high = runs.min(-1, keepdims=True, initial=0), runs.max(-1, keepdims=True, initial=0)
    step = np.where(high == low, 1, (high - low) / 255)
    zero = np.rint(-low / step)
    levels = np.clip(np.rint(runs / step) + zero, 0, 255)
    return joined((levels - zero) * step, x.shape[1]).astype(F32)


def running(x: Array, weight: Array, dtype: np.dtype[Any] = F32) -> Array:
    """Keep one running sum in `dtype`: term by term, or 16 at a time where that would be slow."""
    depth = x.shape[1]
    step = 1 if depth <= 2**14 and x.size * len(weight) <= 2**24 else 16
    total = np.zeros((len(x), len(weight)), dtype)
    for start in range(0, depth, step):
        terms = np.s_[:, start : start + step]
        total = (total + x[terms] @ weight[terms].T).astype(dtype)
    return total.astype(F32)


def split(x: Array, weight: Array) -> Array:
    """Deal the terms to seven sums, and join those from the last to the first."""
    return sum(x[:, lane::7].copy() @ weight[:, lane::7].copy().T for lane in reversed(range(7)))


def centred_blocks(x: Array, w: Weights) -> Array:
    """Add up sum(x * (q - zero)) * scale - sum(x) * minimum, flushing each intermediate."""
    total = np.zeros((len(x), len(w.codes)), F32)
    for index in range(w.scales.shape[1]):
        terms = np.s_[:, index * w.block : (index + 1) * w.block]
        dots = flushed(x[terms] @ (w.codes[terms] - w.zeros[:, index, None]).T)
        offsets = flushed(x[terms].sum(1, keepdims=True) * w.minima[:, index])
        total = flushed(total + flushed(dots * w.scales[:, index]) - offsets)
    return total


def offset_blocks(x: Array, w: Weights) -> Array:
    """Add up sum(x * q) * scale, and take every sum(x) * (scale * zero + minimum) at the end."""
    total = np.zeros((len(x), len(w.codes)), F32)
    for index in range(w.scales.shape[1]):
        terms = np.s_[:, index * w.block : (index + 1) * w.block]
        total += x[terms] @ w.codes[terms].T * w.scales[:, index]
    return total - in_blocks(x, w.block).sum(-1) @ (w.scales * w.zeros + w.minima).T
