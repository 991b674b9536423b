"""`accuracy: derived` and `returned` for an operator of the user's own, and in graphs."""

import re

import numpy as np
import pytest

from building import build, build_text, cases_of, tvgen, write_spec

SPEC = """\
op: own
ref: mine.py:own
types: [{T: [float32, float16, bfloat16]}]
vary: {N: [3], C: [5, 67]}
inputs: {x: "T[N, C]"}
outputs: {y: "T[N, C]"}
accuracy: derived
"""
L2_NORM = "return x / np.sqrt((x * x).sum(-1, keepdims=True) + 1e-6)"
SOFTMAX = "e = np.exp(x - x.max(-1, keepdims=True)); return e / e.sum(-1, keepdims=True)"


def spec_for(folder, body, text=SPEC):
    (folder / "mine.py").write_text(f"import numpy as np\ndef own(x):\n    {body}\n")
    return write_spec(folder, text)


def cases_for(folder, body, text=SPEC):
    suite = build(folder / "suite", spec_for(folder, body, text))
    return [case for case in cases_of(suite) if case.data]


def failing_types(cases, kernel):
    with np.errstate(all="ignore"):
        return {
            case.subject.inputs[0].type
            for case in cases
            for data in case.data
            for x in data.inputs
            if not data.outputs[0].accepts_all(kernel(x.astype(np.float32)).astype(x.dtype))
        }


def test_the_general_data_catches_the_usual_faults_of_a_norm(tmp_path):
    def norm(x, terms=slice(None), epsilon=1e-6, squares=np.float32):
        sums = (x * x).astype(squares)[:, terms].sum(-1, np.float32, keepdims=True)
        return x / np.sqrt(sums + np.float32(epsilon))

    cases, every = cases_for(tmp_path, L2_NORM), {"float32", "float16", "bfloat16"}
    assert failing_types(cases, norm) == set()
    assert failing_types(cases, lambda x: norm(x, terms=slice(64))) == every
    assert failing_types(cases, lambda x: norm(x, epsilon=1e-5)) == every
    assert failing_types(cases, lambda x: norm(x, squares=np.float16)) == every


def test_the_general_data_catches_the_usual_faults_of_a_softmax(tmp_path):
    def softmax(x, peak):
        return (powers := np.exp(x - peak[:, None])) / powers.sum(-1, keepdims=True)

    cases, every = cases_for(tmp_path, SOFTMAX), {"float32", "float16", "bfloat16"}
    assert failing_types(cases, lambda x: softmax(x, x.max(-1))) == set()
    assert failing_types(cases, lambda x: softmax(x, x.max(-1, initial=0))) == every
    assert failing_types(cases, lambda x: softmax(x, x[:, :64].max(-1))) == every


def test_an_integer_output_may_fall_either_way_only_near_a_tie(tmp_path):
    body = "s = abs(x).max() / 127; return np.rint(x / s).astype(np.int8), s"
    text = SPEC.replace('{y: "T[N, C]"}', '{q: "int8[N, C]", s: "T[]"}')
    text += "data: [{tie: {x: 'where(last, 254, 21)'}}, {none: {x: 'where(last, 127, 21)'}}]\n"
    case = next(c for c in cases_for(tmp_path, body, text) if c.id.startswith("own/float32"))
    tie, none = (data.outputs[0] for data in case.data)
    accepted = [
        [n for n in range(30) if one.accepts(np.full(one.value.shape, n, np.int8))[0, 0]]
        for one in (tie, none)
    ]
    assert {10, 11} <= set(accepted[0]) <= {9, 10, 11} and accepted[1] == [21]


def test_a_refused_call_is_named_with_its_line(tmp_path):
    result = tvgen("lint", spec_for(tmp_path, "return x - np.median(x)"))
    assert result.exit_code == 2
    assert re.search(r"spec.yaml:1:1: np.median cannot carry .*mine.py:3: return x", result.stderr)


def test_lint_prints_how_wide_each_bound_is(tmp_path):
    lines = tvgen("lint", spec_for(tmp_path, "return -x")).stdout.splitlines()
    assert lines[0].startswith("own: y, float32: half of the elements within ±0% (0.0 ULP)")
    text = SPEC.replace("derived", "returned")
    lines = tvgen("lint", spec_for(tmp_path, "return x, abs(x) / 8", text)).stdout.splitlines()
    assert all("within ±12% " in line for line in lines[:3])


def test_a_reference_may_return_its_own_bound(tmp_path):
    text = SPEC.replace("derived", "returned") + "data: [positive, all_negative]\n"
    cases = cases_for(tmp_path, "return np.asarray(x) * 2, 0.125", text)
    assert failing_types(cases, lambda x: 2 * x + 0.06) == set()
    assert len(failing_types(cases, lambda x: 2 * x + 0.2)) == 3


@pytest.mark.parametrize("body", ["return x", "return x, -1", "return x, np.ones(2)"])
def test_a_missing_or_senseless_returned_bound_is_refused(tmp_path, body):
    result = tvgen("lint", spec_for(tmp_path, body, SPEC.replace("derived", "returned")))
    assert "spec.yaml:7:" in result.stderr and "(result, bound)" in result.stderr


def results(case):
    return [output for data in case.data for output in data.outputs if output.name == "y"]


def test_a_long_float16_softmax_graph_is_held_to_a_few_percent_unless_half_is_declared(tmp_path):
    text = "extends: softmax_steps\ncases: [{T: float16, C: 128}, {T: float16, C: 1024}]\n"
    short, long = build_text(tmp_path, text, "--precision", "half")
    assert max((y.units / y.value)[y.value > 1e-3].max() for y in results(short)) < 0.04
    assert not any(y.accepts_all((y.value * 1.1).astype(np.float16)) for y in results(long))
    assert (
        results(short)[0].declared["reduce_sum=half"].units / results(short)[0].value
    ).min() > 0.03


RMS_NORM = """\
graph: norm_steps
types: [{T: float32}]
inputs:
  x: T[2, 96]
  weight: T[96]
  none: int8[1] = 0
  share: T[1, 1] = 1 / 96
steps:
  - squares = mul(x, x, none) -> T[2, 96]
  - total = reduce_sum(squares, axis=1) -> T[2, 1]
  - mean = mul(total, share, none) -> T[2, 1]
  - inverse = rsqrt(mean) -> T[2, 1]
  - normal = mul(x, inverse, none) -> T[2, 96]
  - again = rms_norm(normal, weight, epsilon=1) -> T[2, 96]
  - y = cos(again) -> T[2, 96]
outputs: [y]
data: [random, positive]
"""


def test_errors_pass_through_a_fused_step_and_one_that_is_not_monotonic(tmp_path):
    (case,) = build_text(tmp_path, RMS_NORM)
    for data, y in zip(case.data, results(case), strict=True):
        x, weight = data.inputs[:2]
        # The first norm leaves a mean square of 1, so the second divides by the root of 2.
        actual = np.cos(x / np.sqrt(2 * np.square(x).mean(1, keepdims=True)) * weight)
        assert y.accepts_all(actual)
        assert not y.accepts_all(actual + np.float32(0.01))


@pytest.mark.parametrize("guard", ["np.nan_to_num(y)", "np.where(np.isfinite(y), y, 0)"])
def test_a_guard_that_no_kernel_could_fail_is_refused(tmp_path, guard):
    body = f"y = x / np.maximum(x, 0).sum(-1, keepdims=True); return {guard}"
    text = SPEC + "data: [all_negative]\n"
    result = tvgen("build", spec_for(tmp_path, body, text), "-o", tmp_path / "suite")
    assert re.search("a kernel without this guard would pass.*mine.py:3", result.stderr, re.S)


def test_a_wide_integer_input_needs_a_range(tmp_path):
    text = SPEC.replace('"T[N, C]"}', '"T[N, C]", n: "int32[N]"}', 1)
    spec = spec_for(tmp_path, "return x", text)
    (tmp_path / "mine.py").write_text("def own(x, n): return x * n[:, None]")
    assert re.search(r"spec.yaml:5:\d+: n would get any int32", tvgen("lint", spec).stderr)
    spec.write_text(text + "limits: {n: 0..C - 1}\n")
    assert tvgen("lint", spec).exit_code == 0
