"""Tensors that are drawn, computed, stored and judged a slab at a time."""

import numpy as np
import pytest
import safetensors.numpy

from building import build_text
from checking import check, with_kernel
from tvcheck.compare.buffers import LARGE
from tvcore.model.slabs import SLAB, slabs
from tvcore.suite import tensor_files


@pytest.fixture(autouse=True)
def early(monkeypatch):
    """Treat tensors as huge from a few slabs on."""
    for module in ("tvgen.cases.inputs", "tvgen.bounds.slabs"):
        monkeypatch.setattr(f"{module}.HUGE", 2 * SLAB)
    monkeypatch.setattr("tvcore.suite.tensor_files._LEAST_MAPPED", LARGE)


@pytest.mark.parametrize("shape", [(), (7,), (25,), (3, 4), (2, 11), (3, 2, 1, 13)])
def test_slabs_cover_each_element_once_and_in_order(shape):
    whole = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    parts = [whole[slab].ravel() for slab in slabs(shape, 10)]
    assert np.concatenate(parts).tolist() == whole.ravel().tolist()
    assert max(map(len, parts)) <= 10


def test_a_file_of_tensors_is_the_one_that_the_library_writes():
    types = ["?", "u1", "i1", "i2", "u2", "f2", "i4", "u4", "f4", "f8", "i8", "u8"] * 2
    shapes = [(), (0,), (2, 3), (5,), (1, 1)]
    tensors = {f"t{at}": np.ones(shapes[at % 5], each) for at, each in enumerate(types)}
    assert b"".join(tensor_files.pieces(tensors)) == safetensors.numpy.save(tensors)


def test_a_broadcast_sum_stays_in_range_and_is_right_in_every_slab(tmp_path):
    spec = "extends: add\ncases: [{T: int32, shape1: [3, 1, 70001], shape2: [3, 2, 70001]}]"
    [case] = build_text(tmp_path, spec)
    for data in case.data:
        first, second = (each.astype(np.int64) for each in data.inputs)
        assert np.array_equal(data.outputs[0].value, first + second)
    rows = case.data[0].inputs[1].reshape(6, -1)
    assert len({row.tobytes() for row in rows}) == 6


@pytest.mark.parametrize(("op", "right"), [("exp", np.exp), ("reciprocal", np.reciprocal)])
def test_a_float_result_passes_when_right_and_fails_in_its_last_element(tmp_path, op, right):
    [case] = build_text(tmp_path, f"extends: {op}\ncases: [{{T: float32, shape: [5, 60001]}}]")

    def kernel(inputs, outputs):
        with np.errstate(all="ignore"):
            outputs[0][...] = right(inputs[0].astype(np.float64))

    def without_tail(inputs, outputs):
        kept = outputs[0][4, -1]
        kernel(inputs, outputs)
        outputs[0][4, -1] = kept

    def spoiling(inputs, outputs):
        kernel(inputs, outputs)
        inputs[0][3, 7] = 12345

    for mode in ("plain", "strided"):
        assert check(with_kernel(kernel), case, mode).status == "pass"
        mismatch = check(with_kernel(without_tail), case, mode).mismatch
        assert (mismatch.wrong, mismatch.first.index, mismatch.first.poison) == (
            1,
            (4, 60000),
            True,
        )
        assert "[3, 7]" in check(with_kernel(spoiling), case, mode).message
