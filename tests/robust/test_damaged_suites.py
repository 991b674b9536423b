"""Suites that were damaged on their way, or that another program wrote wrongly."""

import hashlib
import json
import os
from contextlib import suppress

import pytest

from building import tvgen
from checking import tvcheck
from fuzzing import rounds, spoil
from tiny_suites import ADD, ADD_ROW, write_suite
from tvcore.errors import UserError
from tvcore.suite.reader import Suite, manifest_digest
from tvcore.suite.selection import Filter, select


def opened(folder):
    """As tvcheck does before it starts a backend."""
    suite = Suite.open(folder)
    return suite, select(suite, Filter())


def resign(folder, manifest):
    for part in manifest["parts"] if isinstance(manifest.get("parts"), list) else ():
        with suppress(OSError, TypeError, KeyError):
            content = (folder / part["records"]).read_bytes()
            part["records_sha256"] = hashlib.sha256(content).hexdigest()
    manifest["digest"] = manifest_digest(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def rewrite_case(folder, change):
    (path,) = folder.glob("*/*.jsonl")
    change(record := json.loads(path.read_text()))
    path.write_text(json.dumps(record) + "\n")
    resign(folder, json.loads((folder / "manifest.json").read_text()))


@pytest.mark.parametrize("pattern", ["manifest.json", "*/*.jsonl", "*/*.safetensors"])
def test_every_flipped_or_missing_byte_is_refused_or_changes_nothing(tmp_path, pattern):
    clean = opened(write_suite(tmp_path, [ADD_ROW]))
    (path,) = tmp_path.glob(pattern)
    content = path.read_bytes()
    # A digest notices any change alike, but the manifest is parsed before its own is known.
    bits = range(8) if pattern == "manifest.json" else (0,)
    with path.open("r+b", buffering=0) as file:
        for at, byte in enumerate(content):
            for other in (b"", *(bytes([byte ^ 1 << bit]) for bit in bits)):
                file.truncate(os.pwrite(file.fileno(), content[:at] + other + content[at + 1 :], 0))
                try:
                    assert opened(tmp_path) == clean
                    assert pattern == "manifest.json" and chr(byte).isspace()
                except UserError as error:
                    assert "rebuild" in str(error)


@pytest.mark.parametrize("pattern", ["manifest.json", "*/*.jsonl", "*/*.safetensors"])
@pytest.mark.parametrize("harm", [lambda path: path.write_bytes(b""), os.remove])
def test_no_command_uses_a_suite_with_an_empty_or_lost_file(tmp_path, pattern, harm):
    suite = write_suite(tmp_path / "suite", [ADD_ROW])
    harm(*suite.glob(pattern))
    for result in (
        tvcheck(suite, "--backend", "cpu"),
        tvcheck(suite, "--results", tmp_path),
        tvcheck(suite, "--audit"),
        tvgen("export", suite, "--format", "npy", "-o", tmp_path / "export"),
        tvgen("coverage", suite),
    ):
        assert (result.exit_code, "tvgen build" in result.stderr) == (2, True)


def test_a_damaged_part_that_is_not_selected_gets_no_backend_blamed(tmp_path):
    for path in write_suite(tmp_path).glob("*/*"):
        if path.parent.name != "add":
            path.write_bytes(path.read_bytes()[::-1])
    assert tvcheck(tmp_path, "--backend=cpu", "--op=add", "--mode=repeat").exit_code == 0


def test_a_later_format_is_named_whatever_else_its_manifest_holds(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": "tvgen-suite", "version": 99, "parts": 1}')
    for result in (tvcheck(tmp_path, "--backend", "cpu"), tvgen("coverage", tmp_path)):
        assert (result.exit_code, "version 99" in result.stderr) == (2, True)
        assert "upgrade tvgen" in result.stderr


@pytest.mark.parametrize(
    "change",
    [
        lambda record: record["data"].clear(),
        lambda record: record["data"][0]["outputs"].clear(),
        lambda record: record["data"][0]["outputs"][0].update(value="absent"),
        lambda record: record["data"][0]["outputs"][0].update(unit="ulp", limit=[1]),
        lambda record: record["node"]["inputs"][0].update(shape=[3, 2]),
    ],
)
def test_a_case_that_does_not_fit_its_node_neither_passes_nor_fails(tmp_path, change):
    rewrite_case(write_suite(tmp_path, [ADD]), change)
    result = tvcheck(tmp_path, "--backend", "cpu")
    assert (result.exit_code, ".jsonl:1: damaged case" in result.stderr) == (2, True)


def test_any_records_with_sound_digests_are_read_or_refused(tmp_path):
    files = {path: path.read_text() for path in sorted(write_suite(tmp_path).rglob("*.json*"))}
    ends = set()
    for rng in rounds(300):
        path = rng.choice(list(files))
        manifest = json.loads(files[tmp_path / "manifest.json"])
        if path.name == "manifest.json":
            spoil(rng, manifest)
        else:
            records = list(map(json.loads, files[path].splitlines()))
            spoil(rng, records)
            path.write_text("".join(json.dumps(each) + "\n" for each in records))
        resign(tmp_path, manifest)
        try:
            suite, entries = opened(tmp_path)
            for part, index in (entry.address for entry in entries):
                suite.read(suite.parts[part]).case(index)
            ends.add("read")
        except UserError:
            ends.add("refused")
        path.write_text(files[path])
    assert ends == {"read", "refused"}
