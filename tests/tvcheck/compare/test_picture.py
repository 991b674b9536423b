import json

import numpy as np
import pytest

from checking import check, with_kernel
from pictured import BORDER, copying, rising, spoilt
from tvcheck.results.outcome import Mark
from tvcheck.results.records import decode, encode


@pytest.mark.parametrize(
    ("shape", "where", "axes", "corner", "size"),
    [
        ((2, 6, 7, 9), BORDER, (1, 2), (0, 0, 0, 0), (6, 7)),
        # One side of a border, or no place at all, still shows the image.
        ((2, 6, 7, 9), [np.s_[:, 0]], (1, 2), (0, 0, 0, 0), (6, 7)),
        ((2, 6, 7, 9), [...], (1, 2), (0, 0, 0, 0), (6, 7)),
        ((2, 6, 7, 9), [np.s_[..., 8]], (2, 3), (0, 0, 0, 0), (7, 9)),
        ((2, 6, 7, 9), [np.s_[1, :, :, 8]], (0, 3), (0, 0, 0, 0), (2, 9)),
        ((2, 6, 7, 9), [np.s_[1, 2, 3, 4]], (1, 2), (1, 0, 0, 4), (6, 7)),
        ((1, 40, 50, 1), [np.s_[0, 39, 30]], (1, 2), (0, 24, 18, 0), (16, 24)),
        ((1, 100, 1, 1), [np.s_[0, 99]], (1,), (0, 76, 0, 0), (1, 24)),
        ((1, 1, 1, 1), [...], (), (0, 0, 0, 0), (1, 1)),
        ((), [...], (), (), (1, 1)),
    ],
)
def test_the_window_lies_in_the_plane_that_shows_the_fault(shape, where, axes, corner, size):
    picture = spoilt(rising("avg_pool2d", *shape), where).evidence.picture
    assert (picture.axes, picture.corner, picture.marks.shape) == (axes, corner, size)
    assert picture.expected[0, 0] == 1 + (np.ravel_multi_index(corner, shape) if shape else 0)
    assert picture.marks.any() and (picture.marks == (picture.actual == 0)).all()


@pytest.mark.parametrize(
    ("op", "layout", "names"),
    [
        ("conv2d", None, "N, OH, OW, OC"),
        ("rms_norm", None, "0, 1, 2, C"),
        ("matmul", None, "0, 1, 2, 3"),  # A user's spec may give a built-in name another rank.
        ("mine", "N H W C -> (N H) C/4 W C%4; pad=0", "(N H), C/4, W, C%4"),
        ("mine", "... C -> C/8 ... C%8/2 C%2; pad=0", "C/8, axis0, axis1, axis2, C/2%4, C%2"),
    ],
)
def test_axes_have_the_names_of_the_spec_or_of_the_layout(op, layout, names):
    picture = spoilt(rising(op, 1, 2, 3, 6), [0], layout=layout).evidence.picture
    assert ", ".join(picture.names) == names


def test_a_journal_keeps_a_zero_s_sign_and_long_integers():
    for type, value in (("float32", -0.0), ("int48", 2**60 + 1), ("bool", False)):
        outcome = spoilt(copying("abs", [0, 2], type), [1], value)
        picture = decode(json.loads(json.dumps(encode(outcome, True)))).evidence.picture
        assert repr(picture.actual.tolist()[0][1]) == repr(value)
        assert (picture.axes, picture.marks.tolist()) == ((0,), [[0, 1]])


def test_bits_above_a_narrow_float_are_kept_as_a_byte():
    def kernel(inputs, outputs):
        outputs[0].view(np.uint8)[:] = 2, 0x14

    case = copying("cast", [1, 2], "float4_e2m1")
    picture = check(with_kernel(kernel), case, diagnose=True, pictures=True).evidence.picture
    assert picture.marks.tolist() == [[Mark.RIGHT, Mark.SPARE_BITS]]
    assert picture.actual.tolist() == [[1, 0x14]]
