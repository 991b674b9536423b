"""A spec means what it says: no value is read as another, and errors name the user's line."""

import pytest

from building import build_text, tvgen, write_spec

CLAMP = "clamp: {T: int8, shape: [4], "
POOL = "max_pool2d: {T: float32, IH: 4, IW: 4, "
# The spec that is extended and a case for it, and a part of the message.
WRONG_CASES = {
    "rescale: {T: int32, rounding_mode: DOUBLE_ROND}": 'did you mean "DOUBLE_ROUND"?',
    "rescale: {T: int32, mantissa: RANDON}": 'did you mean "RANDOM"?',
    "rescale: {T: int32, mantissa: 3}": '"mantissa" cannot be 3',
    "rescale: {T: int32, power: AUTO}": 'unknown value of power "AUTO"',
    "rescale: {T: int32, shifts: 300}": "cannot hold 300",
    "rescale: {T: int32, shifts: 38, power: -2}": '"power" would be ignored',
    "rescale: {T: int32, scale32: no}": "write true or false",
    "rescale: {T: int32, scale32: 2}": '"scale32" cannot be 2',
    "gemmlowp_requantised: {rounding_mode: INEXACT_ROUND}": "unknown value of rounding_mode",
    "gemmlowp_requantised: {TA: uint8, min_val: -1}": "uint8, which cannot hold -1",
    POOL + "nan_mode: IGNOR}": 'did you mean "IGNORE"?',
    POOL + "nan_mode: ignore}": "an enum in capitals",
    POOL + "nan_mode: true}": '"nan_mode" cannot be true',
    POOL + "nan_mode: [IGNORE]}": '"nan_mode" cannot be [IGNORE]',
    POOL + "kernel: [2, 2], KH: 3}": "KH is 3, and kernel[0] is 2",
    POOL + "C: true}": "no whole number",
    CLAMP + "min_val: -3.7}": "int8, which cannot hold -3.7",
    CLAMP + "max_val: 300}": "from -128 to 127",
    CLAMP + "max_val: inf}": "cannot hold inf",
    CLAMP + "max_val: True}": '"max_val" cannot be true',
    "clamp: {T: float16, shape: [4], max_val: 70000}": "float16, which cannot hold 70000",
    "add: {T: float32, shape: [4, 5], shape1: [2, 3], shape2: [2, 3]}": 'make "shape" [2, 3]',
    "const: {T: int8, shape: [32], values: 'range(100, 132)'}": "cannot hold 128",
    "const: {T: float16, shape: [32], values: '[1e6] * 32'}": "cannot hold 1000000.0",
    "abs: {T: float32, rank: 3, shape: [4, 5]}": 'make "rank" 2',
    "abs: {T: float32, shape: [1, 1, 1, 1, 1, 1, 1, 2]}": "TOSA allows",
    "abs: {T: int8, types: 0}": "unknown",
    "matmul: {T: int8, C: 4, A_zp: 200}": '"A_zp" is int8, which cannot hold 200',
    "matmul: {T: int8, A_zp: 1.5}": "cannot hold 1.5",
    "matmul: {T: int8, A_zp: NONE}": '"A_zp" takes no enum',
    "quantized_add: {T: int8, input1_zp: 1.5}": "cannot hold 1.5",
    "quantized_add: {T: int8, input1_scale: true}": "give it a number",
    "mul: {T: float32, shape: [4], shift: 3}": "no defined result",
    "conv2d: {T: float32, OC: 8, one_bias: true, BC: 8}": '"one_bias" would be ignored',
    "concat: {T: int8, shape: [1], count: 3, shapes: [[1], [2]]}": '"count" would be ignored',
    "pad: {T: int8, shape: [4], before: [1, 2]}": "has 2 values, and this case needs 1",
    "tile: {T: int8, shape: [4, 2], multiples: [3]}": "has 1 values, and this case needs 2",
    "pad: {T: float16, shape: [4], value: 1e6}": "float16, which cannot hold 1e+06",
}


def stating(text):
    base, case = text.split(": ", 1)
    return f"extends: {base}\ncases:\n  - {case}\n"


def refusal(tmp_path, text, command="lint"):
    """The line of the user's spec that is blamed, and the message."""
    spec = write_spec(tmp_path, text)
    output = ["-o", tmp_path / "out"] * (command == "build")
    result = tvgen(command, spec, "--tier=smoke", "-j1", *output)
    assert (result.exit_code, result.stderr.partition(":")[0]) == (2, str(spec)), result.output
    return int(result.stderr.split(":")[1]), result.stderr


@pytest.mark.parametrize("command", ["build", "lint"])
@pytest.mark.parametrize("case", WRONG_CASES)
def test_a_wrong_stated_value_is_refused_at_its_line(tmp_path, case, command):
    line, message = refusal(tmp_path, stating(case), command)
    assert line == 3
    assert WRONG_CASES[case] in message


OWN_POOL = """\
op: max_pool2d
types: {T: float32}
window: {over: [H, W], kernel: 2, stride: 1, pad: 0}
inputs: {input: "T[1, IH, IW, 1]"}
outputs: {output: "T[1, OH, OW, 1]"}
attrs: [kernel, stride, pad, nan_mode]
accuracy: exact
"""
GRAPH = """\
graph: relu
types: {T: int8}
inputs: {x: "T[4]"}
outputs: [y]
steps:
"""
# The last line of each is wrong.
WRONG_SPECS = {
    "extends: rescale\nvary:\n  rounding_mode: [DOUBLE_ROND]": 'did you mean "DOUBLE_ROUND"?',
    "extends: rescale\nvary:\n  mantissa: [RANDON]": 'did you mean "RANDOM"?',
    "extends: pad\nvary:\n  fill: [0]": '"fill" cannot be 0',
    "extends: matmul\nvary:\n  N: 1\n  A_zp: [200]": "cannot hold 200",
    "extends: clamp\nvary:\n  min_val: [-3.7]": "cannot hold -3.7",
    "extends: resize\ntypes:\n  - {T: int8, OUT: int8, mode: NEAREST}": "unknown value of mode",
    "extends: maximum\ndata:\n  - runs: {when: nan_mode == IGNOR}": 'did you mean "IGNORE"?',
    "extends: maximum\ndata:\n  - runs: {when: NEVER}": "give a condition",
    "extends: maximum\nattrs:\n  nan_mode: enum": 'unknown type "enum"',
    OWN_POOL + "vary: {nan_mode: [IGNOR]}": 'did you mean "IGNORE"?',
    OWN_POOL + "vary: {nan_mode: [1]}": 'unknown value "1"',
    GRAPH + "  - y = clamp(x, min_val=0, max_val=6, nan_mode=IGNOR) -> T[4]": '"IGNORE"?',
    GRAPH + "  - y = clamp(x, min_val=0, max_val=300, nan_mode=IGNORE) -> T[4]": "hold 300",
}


@pytest.mark.parametrize("text", WRONG_SPECS, ids=lambda text: text.splitlines()[-1])
def test_a_wrong_value_elsewhere_is_refused_at_its_line(tmp_path, text):
    line, message = refusal(tmp_path, text)
    assert line == len(text.splitlines())
    assert WRONG_SPECS[text] in message


@pytest.mark.parametrize(
    ("word", "flag"), [("FALSE", False), ("False", False), ("0", False), ("TRUE", True)]
)
def test_a_flag_is_read_in_every_spelling(tmp_path, word, flag):
    text = stating(f"arithmetic_right_shift: {{T: int8, shape: [64], round: {word}}}")
    [case] = build_text(tmp_path, text)
    assert case.subject.attrs["round"] is flag
    truncated = [
        (data.outputs[0].value == data.inputs[0] >> data.inputs[1]).all() for data in case.data
    ]
    assert all(truncated) != flag


def test_an_attribute_is_stored_as_its_type_holds_it(tmp_path):
    text = stating("clamp: {T: int8, shape: [4], max_val: 6.0}")
    whole, half = build_text(tmp_path, text + "  - {T: float16, shape: [64], max_val: 0.1}\n")
    assert repr(whole.subject.attrs["max_val"]) == "6"
    assert half.subject.attrs["max_val"] == 1638 / 2**14


def test_a_stated_kernel_size_sets_the_kernel(tmp_path):
    [case] = build_text(tmp_path, stating(POOL + "KH: 3, KW: 2}"))
    assert case.subject.attrs["kernel"] == [3, 2]
    assert case.subject.outputs[0].shape == (1, 2, 3, 1)


@pytest.mark.parametrize(
    "case",
    [
        "add: {T: int32, rank: 2, shape: [2, 3], shape1: [2, 1], shape2: [1, 3]}",
        "conv2d: {T: float32, OC: 8, one_bias: true, BC: 1}",
        "matmul: {T: int8, C: 4, reach: 3}",
        "rescale: {T: int32, OUT: int8, shape: [8], multipliers: 1387987940, shifts: 38}",
        "concat: {T: int8, shape: [1], count: 4, others: [2, 3], shapes: [[1], [2], [3], [4]]}",
        "pad: {T: bool, shape: [4], value: true}",
    ],
)
def test_values_that_agree_build(tmp_path, case):
    assert build_text(tmp_path, stating(case))


OWN = """\
op: mine
ref: mine.py:mine
types: {T: float32}
vary: {mode: [UPWARD], times: [1]}
inputs: {x: "T[4]"}
outputs: {y: "T[4]"}
accuracy: exact
"""


@pytest.fixture
def own(tmp_path):
    code = "def mine(x, mode):\n    return x if mode in ('UPWARD', 'UPWARD2') else -x\n"
    write_spec(tmp_path, code, "mine.py")
    return lambda attrs, case: f"{OWN}attrs: {attrs}\ncases: {case}\n"


@pytest.mark.parametrize("mode", ["UPWARD2", "OTHER"])
def test_an_undeclared_attribute_takes_values_that_vary_does_not_list(tmp_path, own, mode):
    cases = build_text(tmp_path, own("[mode, times]", f"{{mode: {mode}, times: 0.5}}"))
    assert {"mode": mode, "times": 0.5} in [case.subject.attrs for case in cases]


@pytest.mark.parametrize(
    ("attrs", "case"),
    [
        ("[mode]", "{mode: UPWRD}"),
        ("{mode: [UPWARD, DOWNWARD]}", "{mode: OTHER}"),
        ("[mode, times: int8]", "{times: 0.5}"),
    ],
)
def test_an_own_operator_refuses_a_slip_and_what_its_types_exclude(tmp_path, own, attrs, case):
    assert refusal(tmp_path, own(attrs, case))[0] == 9


def test_lint_refuses_a_case_that_memory_cannot_hold(tmp_path, monkeypatch):
    monkeypatch.setattr("tvgen.cases.memory_limit._memory", lambda: 1 << 30)
    text = stating("exp: {T: float32, shape: [4]}") + "  - {T: float32, shape: [8192, 8192]}\n"
    for command in ("lint", "build"):
        line, message = refusal(tmp_path, text, command)
        # Two data sets of 2**26 elements, each a float32 input and a float64 result.
        assert (line, "needs at least 1.5 GiB" in message) == (4, True)


def test_a_built_in_operators_types_keep_their_profile(tmp_path):
    text = "extends: sub\ntypes: [{T: float32}]\ncases: [{shape: [3]}]"
    (case,) = build_text(tmp_path, text)
    assert case.profile == (("PRO-FP",),)
