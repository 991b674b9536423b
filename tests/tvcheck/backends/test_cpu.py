import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tvcheck
from tvcheck.backends.cpu import Cpu
from worked_examples import OURS, TOSA, bf16, dims, example, f32, i8, i32, node_of

EXAMPLES = TOSA | OURS

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("name", EXAMPLES)
def test_results_are_those_worked_out_by_hand(name):
    EXAMPLES[name].check(EXAMPLES[name].run(Cpu()))


@pytest.mark.parametrize("name", EXAMPLES)
def test_strided_views_give_the_same_results(name):
    def strided(array):
        return np.stack([array, array], axis=-1)[..., 0]

    each = EXAMPLES[name]
    outputs = [strided(np.full_like(array, 5)) for array in each.expected]
    Cpu().prepare(each.node)([strided(array) for array in each.inputs], outputs)
    each.check(outputs)


def test_reverse_is_right_in_place():
    x = np.array([1, 2, 3, 4], np.int8)
    Cpu().prepare(node_of("reverse", [i8(x)], [i8(x)], axis=0))([x], [x])
    assert x.tolist() == [4, 3, 2, 1]


def test_cast_to_bfloat16_rounds_once():
    # Just past a tie, by less than float32 keeps.
    value, rounded = 2**30 + 2**22 + 1, 2.0**30 + 2**23
    each = example("cast", [i32([value, -value, 257])], bf16([rounded, -rounded, 256]))
    each.check(each.run(Cpu()))


def test_erf_is_within_five_ulps():
    x = f32(np.concatenate([np.linspace(-5, 5, 4001), np.geomspace(1e-37, 1, 500)]))
    (actual,) = example("erf", [x], x).run(Cpu())
    expected = np.array([math.erf(value) for value in x.value.tolist()])
    assert np.all(np.abs(actual - expected) <= 5 * np.spacing(np.abs(expected).astype(np.float32)))


def test_negate_flips_the_sign_of_zero():
    zeros = f32([0.0, -0.0])
    (actual,) = example("negate", [zeros, f32([0]), f32([0])], zeros).run(Cpu())
    assert np.signbit(actual).tolist() == [True, False]


def test_fft2d_turns_clockwise():
    impulse, zeros = f32([[[0, 1, 0, 0]]]), f32([[[0, 0, 0, 0]]])
    real, imag = example("fft2d", [impulse, zeros], zeros, zeros, inverse=False).run(Cpu())
    np.testing.assert_allclose(real + 1j * imag, [[[1, -1j, -1, 1j]]], atol=1e-7)


def test_unequal_shapes_fail_their_assertion():
    with pytest.raises(ValueError, match="differ"):
        example("assert_equal_shape", [dims([1]), dims([2])], allow_broadcast=False).run(Cpu())


def test_an_unknown_operator_is_unsupported():
    with pytest.raises(NotImplementedError, match="custom"):
        Cpu().prepare(node_of("custom", [], []))


def test_a_new_module_is_found_without_being_listed(tmp_path):
    copy = shutil.copytree(Path(tvcheck.__file__).parent, tmp_path / "tvcheck")
    (copy / "backends/cpu/new.py").write_text("from .registry import *\nOPERATORS['new'] = abs")
    (copy / "backends/shape_inference/new.py").write_text("from .rules import *\nRULES['new'] = 1")
    program = "from tvcheck.backends.cpu import *; OPERATORS['new']; shape_inference.RULES['new']"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
