import math

import numpy as np

from reference_calls import assert_same
from tvref.kernels import libm


def test_many_exponentials_have_the_bits_of_the_c_library():
    random = np.random.default_rng(0)
    values = np.outer([1e-9, 0.003, 1, 30, 709], random.uniform(-1, 1, 40001))
    assert_same(libm.exp(values), np.vectorize(math.exp)(values))


def test_many_exponentials_reach_the_ends_of_float64():
    values = [0.0, -0.0, 700, 709.78, -700, -720, -745, -745.2, -750, -1e300, -math.inf, math.nan]
    expected = [*map(math.exp, values), math.inf, math.inf, math.inf]
    values += [709.79, 1e300, math.inf]
    assert_same(libm.exp(np.tile(values, 4000)), np.tile(expected, 4000))
