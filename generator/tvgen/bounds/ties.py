"""Finds the indices that are as right as the reference's, because they pick an equal value."""

import numpy as np

from tvcore.model.types import Array, widen


def tie_labels(source: Array, indices: Array) -> Array | None:
    """Label equal values alike along the last axis, or return None if no index picks a tie."""
    picked = np.take_along_axis(source := widen(source), indices, -1)
    # Each value gets a number that no other row has.
    values, numbers = np.unique(source, return_inverse=True)
    rows = np.arange(source.size // source.shape[-1]).reshape(*source.shape[:-1], 1)
    numbers = numbers.reshape(source.shape) + rows * len(values)
    wanted = np.unique(np.searchsorted(values, picked) + rows * len(values))
    places = np.minimum(np.searchsorted(wanted, numbers), len(wanted) - 1)
    is_picked = wanted[places] == numbers
    if np.count_nonzero(is_picked) == len(wanted):
        return None
    labels = np.where(is_picked, 1 + places - np.searchsorted(wanted, rows * len(values)), 0)
    return labels.astype(np.min_scalar_type(indices.shape[-1]))
