import hashlib

import numpy as np
import pytest

from building import DOUBLING, build, build_text, cases_of
from tvcore.model.types import TYPES, widen
from tvgen.values.patterns import PATTERNS, Target
from tvgen.values.stream import Stream


def fill(name, type, size, place=0):
    kind = TYPES[type]
    target = Target(kind, (size,), kind.lowest, kind.highest, Stream(f"{name}{place}"), place, 7)
    with np.errstate(all="ignore"):
        return target.store(PATTERNS[name](target))


@pytest.mark.parametrize("type", TYPES)
def test_every_pattern_fills_every_type_within_its_range(type):
    kind = TYPES[type]
    for name in PATTERNS:
        with np.errstate(invalid="ignore"):
            values = widen(array := fill(name, type, 100))
        assert (array.dtype, array.shape) == (kind.dtype, (100,))
        finite = values[np.isfinite(values)]
        assert ((finite >= kind.lowest) & (finite <= kind.highest)).all(), name


def test_random_holds_every_8_bit_value_if_there_is_room():
    assert sorted(fill("random", "int8", 256)) == list(range(-128, 128))


def test_specials_of_two_operands_meet_in_every_pair():
    first, second = (fill("specials", "float32", 225, place).view("u4") for place in (0, 1))
    assert len(set(zip(first, second, strict=True))) == 15 * 15


def test_only_any_nans_holds_signalling_nans():
    def signalling(name):
        bits = fill(name, "float32", 500).view("u4") & 0x7FFFFFFF
        return set(bits[(bits > 0x7F800000) & (bits < 0x7FC00000)])

    assert 0x7F800001 in signalling("any_nans")
    assert not any(signalling(name) for name in PATTERNS if name != "any_nans")


def test_a_limit_may_depend_on_an_operand_that_is_broadcast(tmp_path):
    for case in cases_of(build(tmp_path, "--op", "sub", "--tier", "smoke", "--profile", "PRO-INT")):
        for data in case.data:
            exact = data.inputs[0].astype(object) - data.inputs[1].astype(object)
            assert np.array_equal(data.outputs[0].value, exact)


def test_data_sets_of_a_case_have_different_answers(tmp_path):
    text = DOUBLING.replace("-100..100", "0..1").replace("[2, 3]", "[1]") + "data: [random]\n"
    (case,) = build_text(tmp_path, text)
    assert len({data.outputs[0].value.item() for data in case.data}) == 2


def test_a_data_set_that_zeros_would_pass_is_dropped(tmp_path):
    text = DOUBLING.replace("int32", "float32").replace("exact", "{bound: 20}")
    text += "data: [random, highest, lowest]\n"  # Random floats sum to 8 at most.
    for case in build_text(tmp_path, text):
        assert [data.name for data in case.data] == ["highest", "lowest"]


def test_variance_limits_hold_only_on_the_dot_product_sets(tmp_path):
    text = "extends: matmul\ncases:\n"
    text += "".join(f"  - {{T: float32, H: {rows}, C: 9, W: 32}}\n" for rows in (31, 32))
    few, many = build_text(tmp_path, text)
    assert not any(data.outputs[0].variance for data in few.data)
    limited = {d.name: d.outputs[0].unbiased for d in many.data if d.outputs[0].variance}
    assert limited == {f"dot_product_{number}": number >= 3 for number in range(6)}
    assert many.data[-1].outputs[0].variance == pytest.approx(1.6 * 9)


def test_a_long_case_gets_the_specs_data_and_not_only_values_of_one_result(tmp_path):
    (tmp_path / "coarse.py").write_text("def reference(input): return input // 16 + (input < 0)")
    spec = """
        op: coarse
        ref: coarse.py:reference
        types: {T: int8}
        vary: {N: tails}
        inputs: {input: "T[N]"}
        outputs: {output: "T[N]"}
        accuracy: exact
    """
    [case] = [each for each in build_text(tmp_path, spec) if each.params["N"] == 32787]
    assert [each.name for each in case.data] == ["random"]
    # int8 has 16 results under this reference.
    assert len(np.unique(case.data[0].outputs[0].value)) > 12


@pytest.mark.parametrize(("count", "size"), [(7, 7), (256, 300), (2048, 1 << 15), (4096, 1 << 15)])
def test_a_shuffle_holds_every_number_and_no_other(count, size):
    for key in "abcdefgh":
        assert set(Stream(key).shuffled(count, (size,)).tolist()) == set(range(count))


def test_a_stream_has_the_bits_of_its_key_as_numpy_seeds_them():
    seed = int.from_bytes(hashlib.sha256(b"key").digest()[:16])
    assert Stream("key").fresh((4,)).tolist() == (np.random.PCG64(seed).random_raw(4) >> 1).tolist()


@pytest.mark.parametrize("type", ["float16", "float8_e4m3", "int8", "int32", "bool"])
def test_a_large_tensor_made_from_its_start_is_the_one_drawn_whole(type, monkeypatch):
    def drawn():
        kind, found = TYPES[type], {}
        for name, pattern in PATTERNS.items():
            stream = Stream(name, period=257)
            target = Target(kind, (50, 43), kind.lowest, kind.highest, stream, 1, 7)
            with np.errstate(all="ignore"):
                found[name] = target.fill(pattern).tobytes(), stream.pick(1 << 60)
        return found

    from_start = drawn()
    monkeypatch.setattr(Target, "start", lambda _: None)
    assert from_start == drawn()
