import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tvcore.errors import UserError
from tvcore.userfiles.document import Item, Place
from tvcore.userfiles.scope import Scope
from tvgen.language.functions import FUNCTIONS
from tvgen.language.reading import expression

PLACE = Place(Path("spec.yaml"))
NAMES = {"N": 5, "on": 2, "shape": (2, 3, 4)}


def value(text):
    return expression(Item(text, PLACE, PLACE), NAMES)(Scope(NAMES))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1e-3", 0.001),
        ("N * on - 7 // 2", 7),
        ("1 < N <= 5 and not false", True),
        ("[*shape[1:], N]", (3, 4, 5)),
        ("[size * 2 for size in shape if size > 2]", (6, 8)),
        ("put(shape, -1, 1)", (2, 3, 1)),
        ("broadcast([1, 3], [2, 1])", (2, 3)),
        ("broadcast([2, 3], [3, 3])", None),
        ("factors(60)", (2, 2, 3, 5)),
        ("IGNORE if is_float(float16) else PROPAGATE", "IGNORE"),
        ("[lowest(int4), highest(int48), highest(float8_e4m3)]", (-7, 2**47 - 1, 448)),
        ("ulp(1.5, float16)", 2**-10),
        ("relative(0, bfloat16)", 2**-133),
        ("rounded(0.1, float16)", 1638 / 16384),
        ("wrap(200, int8)", -56),
        ("-inf", -math.inf),
    ],
)
def test_an_expression_has_its_value(text, expected):
    assert value(text) == expected


WORDS = "N shape 0 1 -1 9 1e9 inf int8 'a' ( ) [ ] , : + - * ** // % << < in if else for . lambda"
WORDS += " max( sum( range( put( position( factors( permutations( where( ulp( draw( distinct("


@settings(max_examples=1500, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=9))
def test_any_text_gives_a_value_or_an_error_with_its_place(words):
    try:
        value(" ".join(words))
    except UserError as error:
        assert str(error).startswith("spec.yaml:1:")


def test_distinct_moves_repeats_to_the_highest_unused_indices():
    rows = np.array([[5, 0, 5, 0, 3], [1, 2, 3, 4, 0], [2, 2, 2, 2, 2]])
    moved = [[5, 0, 4, 2, 3], [1, 2, 3, 4, 0], [2, 5, 4, 3, 1]]
    assert FUNCTIONS["distinct"](rows, 6).tolist() == moved
    with pytest.raises(ValueError, match="cannot have distinct indices below 4"):
        FUNCTIONS["distinct"](rows[2:], 4)
