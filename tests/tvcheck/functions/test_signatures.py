"""How a function's parameters meet an operator, and which nodes it then gets."""

import re
import subprocess
import sys

import pytest

from decorated import conditions, load, outcomes, statuses
from tiny_suites import ADD
from tvcheck.functions import operators
from tvcore.errors import UserError
from tvcore.model.case import GRAPH

LAST_AXIS = "axis in [-1, input.rank - 1]"
SOFTMAX = "(e := np.exp(x - x.max({0}, keepdims=True))) / e.sum({0}, keepdims=True)"
RMS = "x / np.sqrt((x * x).mean(-1, keepdims=True) + np.float32({})) * w"
F32 = 'types="float32"'


def function(op, parameters, body="0", keywords=""):
    return f'@tvcheck.kernel("{op}", {keywords})\ndef f({parameters}):\n    return {body}\n'


RIGHT = {
    "an alias": ("softmax", "x, dim=-1", SOFTMAX.format("dim"), F32),
    "no axis": ("softmax", "x", SOFTMAX.format(-1), F32),
    "a stated axis": ("softmax", "x", SOFTMAX.format(0), 'types=np.float32, when="dim == 0"'),
    "a setting": ("rms_norm", "x, w, block=64, *, eps", RMS.format("eps * block / 64"), F32),
    "a stated float": ("rms_norm", "x, w", RMS.format(1e-6), f'{F32}, when="eps == 1e-6"'),
    "names": ("rms_norm", "e, x, w", RMS.format("e"), F32 + ', names={"e": "epsilon"}'),
    "by name": ("sub", "input2, first", "first - input2", 'types="int32"'),
    "matrices": ("matmul", "a, b", "np.dot(a, b)", F32),
    "batches": ("matmul", "a, b", "np.einsum('nik,nkj->nij', a, b)", f"{F32}, batched=True"),
    "a layout": ("matmul", "a, b", "np.dot(a, b.T)", F32 + ', layouts={"b": "W C"}'),
    "zero points": (
        *(
            "matmul",
            "a, b, a_zp, b_zp, dtype",
            "(a.astype(dtype) - a_zp) @ (b.astype(dtype) - b_zp)",
        ),
        'types={"a": "int8"}, batched=True',
    ),
    "an output": ("add", "a, b, out", "np.add(a, b, out=out)", 'types="int32"'),
    "a list": ("concat", "tensors, dim", "np.concatenate(tensors, dim)", ""),
    "a spread list": ("stack", "*tensors, axis", "np.stack(tensors, axis)", ""),
    "a shape": ("tile", "x, counts", "np.tile(x, counts)", ""),
    "no kept axis": ("reduce_max", "x, dim", "x.max(dim)", 'types="int32"'),
    "wide indices": ("argmax", "x, dim", "x.argmax(dim)", 'types="int8"'),
    "a condition": ("select", "c, a, b", "np.where(c, a, b)", F32),
    "an enum": (
        *("maximum", "a, b, nan_mode", "(np.fmax if nan_mode == 'IGNORE' else np.maximum)(a, b)"),
        "",
    ),
    "a first input": (
        *("scatter", "input, index, source"),
        "np.put_along_axis(y := input.copy(), index[..., None], source, 1) or y",
        "",
    ),
    "in place": ("abs", "x", "np.abs(x, out=x)", 'overwrites="x", types="int32"'),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", RIGHT)
def test_a_right_function_passes_with_its_natural_signature(name, tmp_path, smoke):
    assert set(statuses(load(tmp_path, function(*RIGHT[name])), smoke)) == {"pass"}


@pytest.mark.parametrize(
    ("op", "parameters", "keywords", "expected"),
    [
        ("softmax", "x, dim", "", []),
        ("softmax", "x, *, block=64", "", [LAST_AXIS]),
        ("softmax", "x", 'when="x.shape[axis] < 9"', [LAST_AXIS, "input.shape[axis] < 9"]),
        ("softmax", "x", 'when="x.rank == 2, axis == 0"', ["input.rank == 2", "axis == 0"]),
        ("gelu", "x", "", ["approximate == NONE"]),
        ("mul", "a, b, out", "", ["shift.value == [0]"]),
        ("cast", "x, dtype", "", []),
        (
            *("matmul", "a, b", 'when="a.shape[1] % 16 == 0 and b.shape == a.shape[::-1]"'),
            [
                *("A_zp.value == [0]", "B_zp.value == [0]", "output.type == A.type"),
                "A.shape[0] == 1",
                "A.shape[2] % 16 == 0 and B.shape[1:] == A.shape[1:][::-1]",
            ],
        ),
        (
            *("attention", "q, k, v, dropout_p=0.0, is_causal=False, scale=None", ""),
            [
                *("len(inputs) == 3", "softcap == 0"),
                "offset == 0 and (not causal or query.shape[2] == key.shape[2])",
                "window == 0",
            ],
        ),
        ("grouped_conv2d", "x, w, b=None, stride=1, padding=0, groups=1", "",
            ["pad[::2] == pad[1::2]", "max(dilation) == 1"]),
    ],
)  # fmt: skip
def test_what_a_function_does_not_take_becomes_a_condition(
    op, parameters, keywords, expected, tmp_path
):
    assert conditions(load(tmp_path, function(op, parameters, "0", keywords))) == expected


@pytest.mark.parametrize(
    ("op", "parameters", "keywords", "words"),
    [
        ("rms_norm", "x, w", "", "it does not take epsilon"),
        ("rms_norm", "x, w", 'when="epsilon < 1"', "it does not take epsilon"),
        ("concat", "tensors", "", "it does not take axis"),
        ("softmax", "x, reduce_axis=0", "", "reduce_axis looks like axis"),
        ("gelu", "x, aproximate='tanh'", "", "aproximate looks like approximate"),
        ("linear", "x, w", "", "no parameter for the input bias"),
        ("matmul", "a, b, c", "", 'names={"c": "output"}'),
        ("top_k", "x, k, values", "", "some outputs, but not indices"),
        ("abs", "x", 'names={"y": "output"}', 'unknown parameter "y"'),
        ("abs", "x, y", 'names={"y": "outptu"}', 'did you mean "output"'),
        ("abs", "x", 'modes="inplace"', "add a parameter out"),
        ("abs", "x", 'modes="strides"', 'did you mean "strided"'),
        ("abs", "x", 'precision="tf23"', 'unknown precision "tf23"'),
        ("abs", "x", "types=[]", "names no type"),
        ("abs", "x", "types=np.float64", 'unknown type "float64"'),
        ("abs", "x", 'types={"y": "int32"}', 'unknown tensor "y"'),
        ("abs", "x", 'when="x.rank =="', "cannot read"),
        ("abs", "x", "when=lambda node: True", "expected text"),
        ("abs", "x", 'overwrites="y"', 'unknown input "y"'),
        ("abs", "x", 'device="cuda"', "NumPy arrays, which have no device"),
        ("abs", "x", 'arrays="json"', "json has no from_dlpack"),
        ("abs", "x", 'shapes="[N] -> [N]"', "describes a reference"),
        ("abs", "x", "batched=True", "batched is for matmul"),
        ("Abs", "x", "", "in lower case"),
    ],
)
def test_a_mistake_is_refused_at_its_line(op, parameters, keywords, words, tmp_path):
    with pytest.raises(UserError, match=rf"mine\.py:2:.*{re.escape(words)}"):
        load(tmp_path, function(op, parameters, "0", keywords))


@pytest.mark.parametrize(
    ("parameters", "body", "symptom", "words"),
    [
        ("a, b", "(a + b).ravel()", "shape", "output has the shape [6]; expected [2, 3]"),
        ("a, b", "(a + b).astype(int)", "shape", "output has the type int64; expected int32"),
        ("a, b", "None", "shape", "it returned 0 arrays"),
        ("a, b", "np.add(a, b, out=a)", "overrun", "input changed"),
        ("a, b, out", "None", "unwritten", ""),
        ("a, b, out", "a + b", "shape", "write the result there"),
        ("a, b, out", "tvcheck.allocation(out).memory.fill(0)", "overrun", "before output"),
        ("a, b", "a - b", "values", ""),
    ],
)
def test_a_wrong_result_fails(parameters, body, symptom, words, tmp_path):
    [outcome] = outcomes(load(tmp_path, function("add", parameters, body)), [ADD])
    assert (outcome.status, outcome.symptoms[0]) == ("fail", symptom) and words in outcome.message


def test_an_exception_is_a_crash_at_the_users_line_and_declines_nothing(tmp_path):
    source = "@tvcheck.kernel\ndef add(a, b):\n    raise NotImplementedError"
    [outcome] = outcomes(load(tmp_path, source), [ADD])
    assert outcome.status == "crash" and outcome.message.endswith("mine.py:4)")


def test_the_signatures_are_those_of_the_generators_nodes(smoke):
    for part in (part for part in smoke.parts if part.op != GRAPH):
        forms, reader = operators.built_in(part.op), smoke.read(part)
        valid = [index for index in range(part.cases) if "rule" not in reader.record(index)]
        for case in map(reader.case, valid[::10]):
            seen = operators.from_node(case.subject)
            inputs = [(each.name, each.is_constant) for each in seen.inputs]
            assert any(
                (set(form.attrs), form.outputs) == (set(seen.attrs), seen.outputs)
                and inputs == declared[: len(inputs)]
                and all(each.is_optional for each in form.inputs[len(inputs) :])
                for form in forms
                for declared in [[(each.name, each.is_constant) for each in form.inputs]]
            ), case.id


def test_the_decorator_returns_the_function_and_loads_little():
    script = (
        "import sys, tvcheck\n"
        "assert tvcheck.kernel('abs', when='nonsense(')(abs) is abs\n"
        "assert not {'yaml', 'click', 'torch', 'tvcheck.functions.backend'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_decorated_class_is_refused(tmp_path):
    with pytest.raises(UserError, match="it is a class; decorate a function"):
        load(tmp_path, "@tvcheck.kernel('abs')\nclass Abs:\n    def __init__(self, x): ...")


def test_open_keywords_do_not_stand_for_the_lack_of_a_parameter(tmp_path):
    with pytest.raises(UserError, match=r"\*\*rest does not tell whether it takes axis"):
        load(tmp_path, function("softmax", "x, **rest"))
    assert load(tmp_path, function("softmax", "x, dim, **rest")).takes
