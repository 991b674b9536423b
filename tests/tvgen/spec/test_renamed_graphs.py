"""A stored spec that extends the graphs once called softmax and attention still builds them."""

import pytest

from building import tvgen, write_spec


def first_id(folder, text):
    result = tvgen("list", write_spec(folder, text), "--tier", "smoke", "-j", 1)
    assert result.exit_code == 0, result.output
    return result.stdout.splitlines()[0]


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("extends: softmax", "graph/softmax/"),
        ("extends: softmax.yaml\ncases: [{N: 2, C: 128}]", "graph/softmax/float32/N=2,C=128"),
        ("extends: softmax\ntypes: [{T: bfloat16}]", "graph/softmax/bfloat16/"),
        ("extends: softmax\ndata: [{low: {x: -50}}]", "graph/softmax/"),
        ("extends: softmax\ngraph: mine\nvary: {axis: [1]}", "graph/mine/"),
        ("extends: attention\ncases: [{S: 5, D: 8, E: 4}]", "graph/attention/float32/S=5,D=8,E=4"),
        ("extends: attention\nvary: {H: [2], D: [8 * H]}", "graph/attention/"),
        ("extends: attention\nlimits: {mask: -9..0}", "graph/attention/"),
    ],
)
def test_what_version_1_could_say_means_the_graph(tmp_path, text, start):
    assert first_id(tmp_path, text).startswith(start)


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("extends: softmax\ncases: [{shape: [2, 128], axis: 1}]", "softmax/float32/"),
        ("extends: softmax\nop: softmax\ntypes: [{T: float16}]", "softmax/float16/"),
        ("extends: attention\ncases: [{S: 5, L: 9, D: 8, E: 4}]", "attention/float32/"),
    ],
)
def test_what_only_the_operator_has_means_the_operator(tmp_path, text, start):
    assert first_id(tmp_path, text).startswith(start)


def test_a_file_of_that_name_beside_the_spec_comes_first(tmp_path):
    write_spec(tmp_path, "extends: abs", "softmax.yaml")
    assert first_id(tmp_path, "extends: softmax").startswith("abs/")
