import numpy as np
import pytest

from building import build, build_text, cases_of, tvgen, write_spec

CHAIN = """\
graph: twice
types:
  - {T: float32}
inputs:
  x: T[4]
  y: T[4]
steps:
  - once = add(x, y) -> T[4]
  - twice = add(once, y) -> T[4]
outputs: [twice]
data:
  - thirds: {x: 1, y: 1 / 3}
  - random
"""


def tensors(data):
    return {each.name: each for each in data.outputs}


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    cases = cases_of(build(tmp_path_factory.mktemp("graphs"), "--op", "graph"))
    return lambda name: [case for case in cases if case.id.startswith(f"graph/{name}")]


def test_errors_add_up_along_a_graph(tmp_path):
    (case,) = build_text(tmp_path, CHAIN)
    found = tensors(case.data[0])
    # Half an ulp of 4/3, and then half an ulp of 5/3 more.
    assert found["once"].units.tolist() == [2**-24] * 4
    assert found["twice"].units.tolist() == [2**-23] * 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("add(once, y)", "add(onse, y)", 'did you mean "once"?'),
        ("add(once, y)", "addd(once, y)", 'did you mean "add"?'),
        ("y) -> T[4]\noutputs", "y) -> T[5]\noutputs", 'rule "output_shape"'),
        ("add(once, y)", "maximum(once, y)", "needs nan_mode"),
        ("twice = add(once, y)", "once = add(once, y)", "made twice"),
    ],
)
def test_a_wrong_step_is_named_by_its_line(tmp_path, old, new, message):
    result = tvgen("lint", write_spec(tmp_path, CHAIN.replace(old, new)))
    assert "spec.yaml:9:" in result.stderr
    assert message in result.stderr


def test_shape_values_are_computed_along_the_graph(graphs):
    for case in graphs("dynamic_reshape"):
        n, h, w, c = case.subject.inputs[0].shape
        groups = case.params["groups"]
        assert tensors(case.data[0])["target"].value.tolist() == [n, h * w, groups, c // groups]


def test_the_loop_takes_fibonacci_steps(graphs):
    for case in graphs("loop/int32"):
        count, x, y = case.data[0].inputs
        assert count == 7
        assert np.array_equal(tensors(case.data[0])["result"].value, 13 * x + 21 * y)


def test_the_deconvolution_is_one(graphs):
    for case in graphs("deconvolution"):
        x, weight, bias, _, x_zp, weight_zp = (each.astype(int) for each in case.data[0].inputs[:6])
        (_, height, width, _), rows = x.shape, case.params["KH"]
        kernel = (weight - weight_zp).reshape(x.shape[3], rows, 3, -1)
        image = np.zeros((height * rows, 2 * width + 2, kernel.shape[3]), int) + bias
        for row, column in np.ndindex(height, width):
            patch = np.tensordot(x[0, row, column] - x_zp, kernel, 1)
            image[row * rows : (row + 1) * rows, 2 * column : 2 * column + 3] += patch
        assert np.array_equal(tensors(case.data[0])["y"].value, image)


def test_attention_accepts_its_formula_and_refuses_a_small_error(graphs):
    for case in graphs("attention_block"):
        x, query, key, value, out, mask, gamma, beta = (a[0] for a in case.data[-1].inputs[:8])
        heads = []
        for q, k, v in zip(*(np.split(x @ w, 2, axis=1) for w in (query, key, value)), strict=True):
            powers = np.exp(q @ k.T / np.float32(np.sqrt(q.shape[1])) + mask)
            heads.append(powers / powers.sum(axis=1, keepdims=True) @ v)
        y = ((np.concatenate(heads, axis=1) @ out + x) * gamma + beta)[None]
        expected = tensors(case.data[-1])["y"]
        assert expected.accepts(y).all()
        assert not expected.accepts(y * np.float32(1.01)).all()
