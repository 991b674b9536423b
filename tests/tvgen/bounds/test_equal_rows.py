"""A bound that is worked out once for equal rows is the one that each row would get."""

import numpy as np
import pytest

from building import build, cases_of, write_spec
from tvgen.bounds import equal_rows, operators

CASES = {
    "layer_norm": "outer: [9, 11], C: 58",
    "rms_norm": "outer: [90], C: 58",
    "group_norm": "N: 70, H: 2, W: 5, groups: 2, run: 3",
    "softmax": "shape: [12, 9, 58], axis: 1",
    "log_softmax": "shape: [150, 40], axis: 0",
    "reduce_mean": "shape: [3, 150, 12], axis: 1",
    "cumsum": "shape: [12, 9, 58], axis: 1",
    "rope": "B: 2, S: 60, H: 8, pairs: 4",
    "linear": "M: 64, K: 33, N: 64",
    "block_matmul": "M: 64, K: 64, N: 64, TW: uint4, zero_pointed: true",
    "gguf_matmul": "M: 64, N: 64, format: Q4_K",
}


@pytest.mark.parametrize("op", CASES)
def test_equal_rows_change_no_value_and_no_bound(op, tmp_path, monkeypatch):
    """Each input has its rows picked from a few, so that some are equal only in some inputs."""
    draw, compute, sizes = np.random.default_rng(0), operators._derived, []

    def repeating(array):
        for axis, length in enumerate(array.shape[: -1 if "matmul" in op else None]):
            array = array.take(draw.integers(0, min(length, 3), length), axis)
        return array

    def measured(binding, inputs):
        sizes.append(sum(array.size for array in inputs))
        return compute(binding, inputs)

    def compared(binding, inputs, _):
        inputs = list(map(repeating, inputs))
        [found] = equal_rows.without_equal_rows(binding, inputs, measured)
        [whole] = measured(binding, inputs)
        np.testing.assert_array_equal(found.value, whole.value, strict=True)
        np.testing.assert_array_equal(found.unit, whole.unit, strict=True)
        return [whole]

    monkeypatch.setattr(operators, "without_equal_rows", compared)
    monkeypatch.setattr(equal_rows, "_LEAST_ELEMENTS", 0)
    spec = write_spec(tmp_path, f"extends: {op}\ncases: [{{{CASES[op]}, T: float32}}]")
    assert cases_of(build(tmp_path / "suite", spec))
    assert sum(sizes[::2]) < sum(sizes[1::2]) / 2
