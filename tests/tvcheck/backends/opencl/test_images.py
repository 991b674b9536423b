"""Recipes that pass images, with packed layouts."""

import pytest

from checking import check
from recipe_folders import kernels
from tiny_suites import ADD, ADD_FLOAT, binary
from tvcore.errors import UserError

SOURCE = """\
kernel void add(read_only image2d_t a, read_only image2d_t b, sampler_t sampler, int outside,
                write_only image2d_t c)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    /* Past the edge, the sampler gives a red of zero. */
    int border = read_imagei(a, sampler, (int2)(outside, 0)).x;
    write_imagei(c, at, read_imagei(a, sampler, at) + read_imagei(b, sampler, at) + border);
}
kernel void line(read_only image1d_buffer_t a, global const float *b, write_only image3d_t c)
{
    int i = get_global_id(0);
    write_imagef(c, (int4)(0, 0, i, 0), read_imagef(a, i) + b[i]);
}
"""
SOURCE = f"#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n{SOURCE}"
PACKED = """
    entry: add
    op: add
    types: int32
    layouts:
      input1: &packed H C -> H C/4 C%4
      input2: *packed
      output: *packed
    let:
      height, width, _: output.stored_shape
    args: <first>, input2, [CLK_ADDRESS_CLAMP], width, <output>
    global: <global>
    local: 1, 1
    modes: inplace
"""
RIGHT = {"first": "input1", "output": "output", "global": "width, height"}
ROWS = [[1, 2, 3, 4, 5], [6, 7, 8, 9, 10]]
WIDE = binary("add", "2x5", {"only": (ROWS, [[10] * 5] * 2, [[n + 10 for n in r] for r in ROWS])})


@pytest.fixture
def packed(tmp_path):
    return lambda source=SOURCE, **changes: kernels(tmp_path, source, PACKED, **RIGHT | changes)


def test_a_packed_layout_is_passed_as_an_image(packed):
    backend = packed()
    assert [check(backend, case).status for case in (ADD, WIDE)] == ["pass"] * 2


def test_a_tensor_can_be_given_as_an_image_of_any_sizes(tmp_path):
    recipe = """
        entry: line
        op: add
        types: float32
        args: image(input1, 3), input2, image(output, 1, 1, 3)
        global: 3
        local: 1
    """
    assert check(kernels(tmp_path, SOURCE, recipe.rstrip(" ")), ADD_FLOAT).status == "pass"


@pytest.mark.parametrize(
    ("sizes", "symptom", "words"),
    [
        ("width + 1, height", "overrun", "a write at (2, 0), outside the image of output, 2 x 2"),
        ("width, height + 1", "overrun", "a write at (0, 2), outside"),
        ("width - 1, height", "unwritten", "2 of 10 elements"),
    ],
)
def test_an_image_has_guards_and_poison(packed, sizes, symptom, words):
    outcome = check(packed(**{"global": sizes}), WIDE)
    assert outcome.symptoms == (symptom,) and words in outcome.message


def test_a_kernel_that_asks_for_an_images_size_is_told_the_true_one(packed):
    source = SOURCE.replace("    write_imagei", "if (all(at < get_image_dim(c))) write_imagei")
    assert check(packed(source, **{"global": "width + 1, height"}), WIDE).status == "pass"


@pytest.mark.parametrize(
    ("changes", "mode", "message"),
    [
        ({"first": "image(input1, 3, 2)"}, "plain", r"\[2, 2, 4\], which does not make 3 x 2"),
        ({"first": "image(input1, 4)"}, "plain", "an image2d_t has 2 sizes"),
        ({"first": "with_rank(input1, 3)"}, "plain", r"\[1, 2, 2, 4\] is not its shape"),
        ({"first": "null"}, "plain", "a is an image"),
        ({"first": "output"}, "plain", "c is written, and a is the same tensor"),
        ({}, "inplace", "take inplace out of modes"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_mistake_is_named_at_its_place(packed, changes, mode, message):
    with pytest.raises(UserError, match=rf"k\.yaml:10:\d+: .*{message}"):
        check(packed(**changes), WIDE, mode)


def test_a_misspelt_sampler_is_refused(tmp_path):
    backend = kernels(tmp_path, SOURCE, PACKED.replace("_CLAMP", "_CLMAP"), **RIGHT)
    with pytest.raises(UserError, match='did you mean "CLK_ADDRESS_CLAMP"'):
        check(backend, WIDE)
