import json

import numpy as np

from exports import exported
from tiny_suites import COUNTER, RECIPROCAL, write_suite
from tvcheck.backends.cpu import Cpu
from tvcore import Node, Operand
from tvcore.model.types import TYPES


def load(path, type):
    return np.load(path).view(TYPES[type].dtype)


def test_a_range_holds_the_floats_within_the_bound(tmp_path):
    index = exported(write_suite(tmp_path / "suite", [RECIPROCAL]), "npy", tmp_path / "out")
    folder = tmp_path / "out" / index["tests"][0]["path"]
    bits = {
        name: np.load(folder / f"{name}_0.npy").view("u4") for name in ("expected", "low", "high")
    }
    assert bits["expected"].tolist() == bits["high"][0].tolist() == [0x3EAAAAAB, 0x3E4CCCCD]
    assert bits["low"].tolist() == [[0x3EAAAAAA, 0x3E4CCCCC]]
    assert np.load(folder / "flags_0.npy").tolist() == [0, 0]


def test_a_graph_has_outputs_for_each_call(tmp_path):
    index = exported(write_suite(tmp_path / "suite", [COUNTER]), "npy", tmp_path / "out")
    folder = tmp_path / "out" / index["tests"][0]["path"]
    assert [np.load(folder / f"expected_{call}.npy").item() for call in (0, 1)] == [101, 102]
    assert json.loads((folder.parent / "case.json").read_text())["calls"] == 2


def operands(folder, records):
    return tuple(
        Operand(
            each["name"],
            tuple(each["shape"]),
            each["type"],
            load(folder / f"{each['value']}.npy", each["type"]) if "value" in each else None,
        )
        for each in records
    )


def is_right(folder, output, type, actual):
    """The rule as the guide gives it."""
    if "low" not in output:
        return (actual == load(folder / output["expected"], type)).all()
    actual, flags = actual.astype(float), np.load(folder / output["flags"])
    low, high = (load(folder / output[end], type).astype(float) for end in ("low", "high"))
    inside = ((low <= actual) & (actual <= high)).any(axis=0)
    flag = np.where(np.isnan(actual), 1, np.where(actual == 0, 2 << np.signbit(actual), 0))
    return np.where(flag * TYPES[type].is_float, flags & flag, inside).all()


def test_the_files_alone_suffice_to_run_and_judge_a_backend(sample, tmp_path):
    tests = exported(sample, "npy", tmp_path / "out", "--op", "matmul,exp")["tests"]
    assert len(tests) > 100
    for test in tests:
        folder = tmp_path / "out" / test["path"]
        record = json.loads((folder.parent / "case.json").read_text())["node"]
        sides = (operands(folder.parent, record[side]) for side in ("inputs", "outputs"))
        node = Node(record["op"], record["attrs"], *sides)
        data = json.loads((folder / "data.json").read_text())
        pairs = zip(data["inputs"], node.inputs, strict=True)
        inputs = [load(folder / name, operand.type) for name, operand in pairs]
        (output,) = node.outputs
        actual = np.empty(output.shape, output.dtype)
        with np.errstate(all="ignore"):
            Cpu().prepare(node)(inputs, [actual])
        assert is_right(folder, data["outputs"][0], output.type, actual), test
