import numpy as np
import pytest

from tvcore.model.node import Operand
from tvcore.model.types import TYPES
from tvgen.bounds.subnormals import flushed, has_subnormals


@pytest.mark.parametrize(
    ("type", "normal", "least"),
    [("float16", -14, -24), ("bfloat16", -126, -133), ("float32", -126, -149)],
)
def test_only_values_between_zero_and_the_least_normal_are_flushed(type, normal, least):
    operand, dtype = Operand("x", (), type), TYPES[type].dtype
    kept = [0.0, -0.0, 2.0**normal, -(2.0**normal), 1.0, np.inf, np.nan]
    assert not has_subnormals(operand, np.array(kept).astype(dtype))
    for tiny in (2.0**least, 2.0**least - 2.0**normal):
        found = flushed(operand, np.array([*kept, tiny]).astype(dtype))
        assert found.tobytes() == np.array([*kept, np.copysign(0, tiny)]).astype(dtype).tobytes()
