"""Finds the indices that are as right as the reference's, because they pick an equal value."""

import numpy as np

from tvcore.model.types import Array, widen


def tie_labels(source: Array, indices: Array) -> Array | None:
    """Label equal values alike along the last axis, or return None if no index picks a tie."""
    rows = widen(source).reshape(-1, source.shape[-1])
    labels = np.zeros(rows.shape, np.min_scalar_type(indices.shape[-1]))
    has_ties = False
    for row, picks, out in zip(rows, indices.reshape(len(rows), -1), labels, strict=True):
        picked = np.unique(row[picks])
        places = np.minimum(np.searchsorted(picked, row), len(picked) - 1)
        out[:] = np.where(picked[places] == row, places + 1, 0)
        has_ties |= np.count_nonzero(out) > len(picked)
    return labels.reshape(source.shape) if has_ties else None
