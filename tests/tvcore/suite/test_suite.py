import json
import math
from random import Random

import ml_dtypes
import numpy as np
import pytest

from tvcore.errors import UserError
from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.node import Node, Operand
from tvcore.suite.reader import Suite, manifest_digest
from tvcore.suite.writer import publish, staging, write_part

VALUES = np.array([1.5, np.nan, -0.0], ml_dtypes.float8_e4m3fn)
OPERAND = Operand("x", (3,), "float8_e4m3")
EXPECTED = Expected("x", "float8_e4m3", np.array([0.1, np.nan, -0.0]), np.array(0.25), (1, 2))
CASE = Case(
    "odd/case",
    Node(
        "odd", {"low": -math.inf, "list": [1, [math.nan]], "mode": "IGNORE"}, (OPERAND,), (OPERAND,)
    ),
    {"N": 3},
    (("PRO-FP", "EXT-FFT"),),
    (DataSet("first", (VALUES,), (EXPECTED,)),),
)


@pytest.fixture
def folder(tmp_path):
    with staging(tmp_path) as stage:
        publish(stage, [write_part(stage, "odd", [CASE])], {"tier": "smoke", "seed": 0})
    return tmp_path


def opened(folder):
    suite = Suite.open(folder)
    suite.verify(suite.parts)
    return suite


def rewrite(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    manifest["digest"] = manifest_digest(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_a_case_comes_back_bit_for_bit(folder):
    suite = opened(folder)
    case = suite.read(suite.parts[0]).case(0)
    (data,) = case.data
    assert (case.id, case.params, case.profile) == (CASE.id, CASE.params, CASE.profile)
    assert repr(case.subject.attrs) == repr(CASE.subject.attrs)
    assert (data.inputs[0].dtype, data.inputs[0].tobytes()) == (VALUES.dtype, VALUES.tobytes())
    assert data.outputs[0].reference.tobytes() == EXPECTED.value.tobytes()
    assert (data.outputs[0].unit, data.outputs[0].limit) == (0.25, (1, 2))


def test_records_are_strict_json(folder):
    (path,) = folder.glob("odd/*.jsonl")
    assert json.loads(path.read_text(), parse_constant=pytest.fail)["id"] == CASE.id


def test_a_flipped_or_missing_byte_is_refused_or_changes_nothing(folder):
    rng, clean, refused = Random(1), opened(folder), 0
    for path in list(folder.rglob("*.*")):
        content = path.read_bytes()
        for at in rng.sample(range(len(content)), 100):
            flipped = bytes([content[at] ^ 1 << rng.randrange(8)])
            path.write_bytes(content[:at] + rng.choice([flipped, b""]) + content[at + 1 :])
            try:
                assert opened(folder) == clean
                assert path.name == "manifest.json"  # White space may go.
            except UserError as error:
                assert "rebuild" in str(error)
                refused += 1
        path.write_bytes(content)
    assert refused > 280


def test_a_missing_file_is_named(folder):
    (path,) = folder.glob("odd/*.safetensors")
    path.unlink()
    with pytest.raises(UserError, match=f"{path.name}: damaged suite"):
        opened(folder)


def test_a_later_format_asks_for_an_upgrade(folder):
    rewrite(folder, lambda manifest: manifest.update(version=3))
    with pytest.raises(UserError, match="upgrade tvgen"):
        opened(folder)


def test_a_manifest_cannot_name_a_file_outside(folder):
    rewrite(folder, lambda manifest: manifest["parts"][0].update(records="../x.jsonl"))
    with pytest.raises(UserError, match="outside the suite"):
        opened(folder)
