"""Reads a suite: its manifest, and the cases in its parts."""

import hashlib
import json
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from tvcore.errors import UserError
from tvcore.model.case import Case
from tvcore.suite.records import Decoder, Record
from tvcore.suite.tensor_files import open_tensors
from tvcore.suite.validation import check_case, check_record

MANIFEST = "manifest.json"
FORMAT = "tvgen-suite"
VERSION = 2

_PART_FILE = re.compile(r"\w+/\w+\.(jsonl|safetensors)", re.ASCII)
_MOST_MANIFEST = 64 << 20
_OP = re.compile(r"\w+", re.ASCII)
_REBUILD = "copy the suite again, or rebuild it with tvgen build"
# What reading raises when the JSON is sound but holds something else.
_MALFORMED = (LookupError, ValueError, TypeError, AttributeError, RecursionError, SafetensorError)


@dataclass(frozen=True)
class Part:
    """Some cases of one operator: a file of records and a file of tensors, with their digests."""

    op: str
    cases: int
    records: str
    records_sha256: str
    tensors: str
    tensors_sha256: str

    def __post_init__(self) -> None:
        if not all(_PART_FILE.fullmatch(name) for name in self.files):
            raise ValueError("it names a file outside the suite")
        if not _OP.fullmatch(self.op) or type(self.cases) is not int or self.cases < 1:
            raise ValueError("a part has no operator's name, or no cases")

    @property
    def files(self) -> dict[str, str]:
        return {self.records: self.records_sha256, self.tensors: self.tensors_sha256}


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def manifest_digest(manifest: dict[str, Any]) -> str:
    """Hash all of the manifest but its digest, and through it every file of the suite."""
    rest = {key: value for key, value in manifest.items() if key != "digest"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Suite:
    """A built folder of cases."""

    folder: Path
    tier: str
    seed: int
    digest: str
    parts: tuple[Part, ...]
    # The tile widths that its sizes are set around.
    tiles: tuple[int, ...] = ()
    version: int = VERSION
    # If it was planned within what some kernels take: how many of the tier's usual cases each of
    # their conditions turned away.
    turned_away: tuple[tuple[str, int], ...] = ()
    # The name and the digest of each spec that it was built from.
    specs: tuple[tuple[str, str], ...] = ()
    # What the kernels take that it was planned for, as JSON; a digest of their backend's specs.
    takes: tuple[str, ...] = ()
    backend_specs: str = ""
    # For each case that a spec states and the suite lacks: its id, and why.
    dropped: tuple[str, ...] = ()

    @staticmethod
    def open(folder: Path) -> "Suite":
        path = folder / MANIFEST
        if not path.is_file():
            problem = f"not a suite: it has no {MANIFEST}" if folder.exists() else "no such suite"
            raise UserError(f"{folder}: {problem}; build one with: tvgen build -o FOLDER")
        try:
            if path.stat().st_size > _MOST_MANIFEST:
                raise ValueError(f"it is larger than {_MOST_MANIFEST >> 20} MiB")
            manifest = json.loads(path.read_bytes())
            if manifest["format"] != FORMAT:
                raise ValueError("it belongs to another program")
            if manifest["version"] > VERSION:
                raise UserError(
                    f"{path}: the suite has format version {manifest['version']}, and this "
                    f"release reads up to {VERSION}; upgrade tvgen, or rebuild the suite"
                )
            if manifest["digest"] != manifest_digest(manifest):
                raise ValueError("its digest does not match")
            parts = tuple(Part(**part) for part in manifest["parts"])
            tier, seed, tiles = manifest["tier"], manifest["seed"], manifest.get("tiles", ())
            if not isinstance(tier, str) or set(map(type, (seed, *tiles))) != {int}:
                raise ValueError("its tier, seed or tiles are of the wrong kind")
            digest, version = manifest["digest"], manifest["version"]
            away = tuple((str(why), int(n)) for why, n in manifest.get("turned_away", {}).items())
            specs = tuple((str(s["name"]), str(s["sha256"])) for s in manifest.get("specs", ()))
            takes = tuple(map(json.dumps, manifest.get("takes", ())))
            notes = (each.get("dropped", ()) for each in manifest.get("origins", ()))
            dropped = tuple(str(case) for cases in notes for case in cases)
            origin = away, specs, takes, str(manifest.get("backend_specs", "")), dropped
            return Suite(folder, tier, seed, digest, parts, tuple(tiles), version, *origin)
        except json.JSONDecodeError as error:
            where = f"{path}:{error.lineno}:{error.colno}"
            raise UserError(f"{where}: damaged manifest ({error.msg}); {_REBUILD}") from None
        except _MALFORMED as error:
            raise UserError(f"{path}: damaged manifest ({_cause(error)}); {_REBUILD}") from None

    def verify(self, parts: Iterable[Part]) -> None:
        """Refuse a part with a missing or changed file, before any backend is blamed for it."""
        files = {self.folder / name: sha for part in parts for name, sha in part.files.items()}
        for path in files:
            if not path.is_file():
                raise UserError(f"{path}: damaged suite (this file is missing); {_REBUILD}")
        with ThreadPoolExecutor() as pool:
            for path, found in zip(files, pool.map(file_digest, files), strict=True):
                if found != files[path]:
                    raise UserError(f"{path}: damaged suite (this file has changed); {_REBUILD}")

    def read(self, part: Part) -> "PartReader":
        return PartReader(self.folder, part)


class PartReader:
    """The cases of one part, each read when it is asked for."""

    def __init__(self, folder: Path, part: Part) -> None:
        self._op, self._path = part.op, folder / part.records
        self._lines = self._path.read_bytes().splitlines()
        if len(self._lines) != part.cases:
            raise UserError(f"{self._path}: damaged suite (not {part.cases} cases); {_REBUILD}")
        self._tensors = folder / part.tensors
        self._decoder: Decoder | None = None

    def record(self, index: int) -> Record:
        try:
            record: Record = json.loads(self._lines[index])
            check_record(record, self._op)
        except _MALFORMED as error:
            raise self._damage(index, error) from None
        return record

    def case(self, index: int, with_data: bool = True) -> Case:
        try:
            if self._decoder is None:
                self._decoder = Decoder(open_tensors(self._tensors))
            case = self._decoder.case(self.record(index), with_data)
            if with_data:
                check_case(case)
        except _MALFORMED as error:
            raise self._damage(index, error) from None
        return case

    def _damage(self, index: int, error: Exception) -> UserError:
        return UserError(f"{self._path}:{index + 1}: damaged case ({_cause(error)}); {_REBUILD}")


def _cause(error: Exception) -> str:
    return f"no {error}" if isinstance(error, KeyError) else str(error)
