"""Every form of the rule that accepts a value gives the judge's verdict, in every element type."""

import itertools
import re
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

from c_programs import PROBE, compiled, run
from trial_types import TRIAL_TYPES
from tvcheck.compare import poison
from tvcheck.repro.folders import script_text
from tvcheck.repro.steps import ScriptEncoder, answers
from tvcore import Node, Operand
from tvcore.model.case import Case, DataSet
from tvcore.model.declared import expected_under
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Codes, _float, _integer
from tvgen.export import as_c
from tvgen.export.accepted import MINUS_ZERO, NAN, PLUS_ZERO, accepted
from tvgen.export.writer import Scope

ALL_TYPES = TYPES | TRIAL_TYPES
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(autouse=True)
def trial_types(monkeypatch):
    for name, traits in TRIAL_TYPES.items():
        monkeypatch.setitem(TYPES, name, traits)


def bits_of(array):
    return array.view(f"u{array.itemsize}")


def landmarks(traits):
    values = [0, 1, -1, 3, traits.lowest, traits.highest]
    if traits.is_float:
        tiny = traits.smallest_normal
        values += [-0.0, tiny, tiny / 2, -tiny / 4, np.inf, -np.inf, np.nan]
    return np.array(values, float)


def case_of(expected, inputs=()):
    operands = tuple(Operand("x", array.shape, "float32") for array in inputs)
    node = Node("op", {}, operands, (Operand("y", expected.value.shape, expected.type),))
    return Case("op/y", node, {}, (), (DataSet("data", inputs, (expected,)),))


def under_finite(expected, input=1.0):
    case = case_of(expected, (np.float32([input]),))
    return expected_under(["finite"], case, case.data[0], expected)


def expectations(traits):
    """Exact answers, answers in ulps and answers in units, at special values and between them."""
    random, marks = np.random.default_rng(7), landmarks(traits)
    stored = marks if traits.is_float else marks.clip(traits.lowest, traits.highest)
    exact = Expected("y", traits.name, stored.astype(traits.dtype), signed_zero=traits.is_float)
    yield exact
    yield under_finite(exact, np.nan)
    if traits.kind == "bool":
        return
    values = np.append(marks, random.choice(marks, 8) * random.uniform(0.4, 1.6, 8))
    units = random.choice([0, 0.25, 1, 40, np.inf], values.size)
    in_units = Expected("y", traits.name, values, units, (1.0, 2.0))
    yield in_units
    yield from (under_finite(expected) for expected in (exact, in_units))
    yield replace(in_units, flushed=replace(in_units, value=random.permutation(values)))
    if traits.is_float:
        yield replace(exact, keeps_subnormals=True)
        yield replace(in_units, keeps_subnormals=True)
        yield replace(in_units, signed_zero=True)
        yield replace(in_units, unit="ulp", limit=(0.5, 0.5))
        yield replace(in_units, unit="ulp", limit=(0.0, 2.0))


def results(expected):
    """Tensors at and beside the ends of each range, and of each special value."""
    traits, (low, high, _) = TYPES[expected.type], accepted(expected)
    for end, step in itertools.product((*low, *high), (-1, 0, 1)):
        codes = bits_of(end).astype(np.int64) + step
        yield codes.astype(bits_of(end).dtype).view(traits.dtype)
    for value in landmarks(traits):
        yield np.full(expected.value.shape, value).astype(traits.dtype)
    if traits.is_float and traits.is_narrow:
        yield from ((bits_of(end) | spare).view(traits.dtype) for end in low for spare in (64, 128))


def trials(traits):
    for expected in expectations(traits):
        for actual in results(expected):
            yield expected, actual, expected.accepts(actual)


def elements(expected):
    return [(slice(at, at + 1),) for at in range(expected.value.size)]


@pytest.fixture(params=ALL_TYPES)
def traits(request):
    return ALL_TYPES[request.param]


def test_the_quick_path_agrees(traits):
    seen = set()
    for expected, actual, right in trials(traits):
        quick = [expected.part(at).accepts_all(actual[at]) for at in elements(expected)]
        assert quick == right.tolist()
        seen.update(quick)
    assert seen == {True, False}


def check_reproducer(trials):
    script = {"__name__": __name__, "__file__": __file__}
    exec(script_text(), script)
    for expected, actual, right in trials:
        encoder = ScriptEncoder()
        arguments = "y", actual, list(answers(expected, encoder.key)), encoder.tensors
        if right.all():
            script["judge"](*arguments)
            continue
        words = f"y: {(~right).sum()} of {right.size} wrong; at {np.argwhere(~right)[0].tolist()}"
        with pytest.raises(script["Failure"], match=re.escape(words)):
            script["judge"](*arguments)


def test_a_reproducer_agrees(traits):
    check_reproducer(trials(traits))


def test_the_exported_ranges_agree(traits):
    for expected, actual, right in trials(traits):
        low, high, flags = accepted(expected)
        if traits.kind == "bool":
            actual = bits_of(actual) != 0
        found = actual.astype(float)
        inside = ((low.astype(float) <= found) & (found <= high.astype(float))).any(0)
        if traits.is_float:
            zero = np.where(np.signbit(found), MINUS_ZERO, PLUS_ZERO)
            flag = np.where(np.isnan(found), NAN, zero * (found == 0))
            inside = np.where(flag, flags & flag != 0, inside)
            inside &= bits_of(actual) <= (1 << traits.bits) - 1
        assert inside.tolist() == right.tolist()


def test_poison_is_refused_wherever_some_poison_would_be(traits):
    fills = [poison.element(traits.name, number) for number in range(poison.KINDS)]
    for expected, number in itertools.product(expectations(traits), range(poison.KINDS)):
        tensors = [np.frombuffer(fill * expected.value.size, traits.dtype) for fill in fills]
        hopeless = np.all([expected.accepts(tensor) for tensor in tensors], axis=0)
        for at in elements(expected):
            part = expected.part(at)
            chosen = np.frombuffer(poison.wrong_values(part, number), traits.dtype)
            assert hopeless[at] or not part.accepts(chosen)


# The top three of [9, 5, 9, 5, 5] and of [1, 2, 3, 4, 4].
TIED = Expected(
    "y",
    "int32",
    np.int32([[0, 2, 1], [3, 4, 2]]),
    ties=np.int32([[0, 1, 0, 1, 1], [3, 2, 1, 0, 0]]),
)


def picks():
    """Every first row with indices from -1 to 5, over a second row that repeats some of them."""
    for row in itertools.product(range(-1, 6), repeat=3):
        yield np.int32([row, [4, 3, 2]])
        yield np.int32([[2, 0, 4], row])


def test_tied_indices_are_right_in_any_order_but_only_once():
    right = {tuple(map(tuple, pick.tolist())) for pick in picks() if TIED.accepts_all(pick)}
    firsts = {(*top, third) for top in ((0, 2), (2, 0)) for third in (1, 3, 4)}
    assert right == {(first, (4, 3, 2)) for first in firsts} | {((2, 0, 4), (3, 4, 2))}
    check_reproducer((TIED, pick, TIED.accepts(pick)) for pick in picks())
    for kind in range(poison.KINDS):
        filled = np.frombuffer(poison.wrong_values(TIED, kind), np.int32).reshape(2, 3)
        assert not TIED.accepts(filled).any()


def test_the_c_program_agrees(tmp_path, monkeypatch):
    # These two have nothing but a row and a number.
    new = (
        _integer("trial_unsigned", np.uint16, 16, "", Codes(c=100)),
        _float("trial_fnuz", ml_dtypes.float8_e4m3fnuz, "", Codes(c=101)),
    )
    for row in new:
        monkeypatch.setitem(TYPES, row.name, row)
    numbers = [f"-DTV_{row.name.upper()}={row.codes.c}" for row in new]
    (root := tmp_path / "out").mkdir()
    writer, lines, verdicts = as_c.Format(root, Scope()), [], []
    in_c = [row for row in TYPES.values() if row.codes.c]
    for number, expected in enumerate(itertools.chain([TIED], *map(expectations, in_c))):
        case = case_of(expected)
        writer.write(case, case.data[0])
        for actual in picks() if expected is TIED else results(expected):
            lines.append(f"{number} 0 0 {' '.join(map(str, bits_of(actual).flat))}\n")
            verdicts.append("".join(str(int(right)) for right in expected.accepts(actual).flat))
    writer.finish()
    program = compiled(root, PROBE, *numbers, main=False)
    assert run(program, "".join(lines)).stdout.split() == verdicts


@pytest.mark.parametrize(
    ("type", "reference", "right"),
    [
        ("float4_e2m1", 100.0, [0b0111]),  # It saturates at 6.
        ("float4_e2m1", -np.inf, [0b1111]),  # A set spare bit would read as -6 too.
        ("float4_e2m1", 2.5, [0b0100, 0b0101]),  # A tie between 2 and 3
        ("float8_e8m0", 5.0, [129]),  # 4 is 2 ** (129 - 127).
        ("float8_e8m0", 0.0, [0, 255]),  # The least value, or NaN
    ],
)
def test_half_an_ulp_admits_these_bytes_alone(type, reference, right):
    expected = Expected("y", type, np.full(256, reference), "ulp", (0.5, 0.5))
    every_byte = np.arange(256, dtype=np.uint8).view(TYPES[type].dtype)
    assert np.flatnonzero(expected.accepts(every_byte)).tolist() == right
