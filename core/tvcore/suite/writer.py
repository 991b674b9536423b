"""Writes a suite so that, whenever the build stops, the folder holds a whole one or none."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tvcore.errors import UserError
from tvcore.model.case import Case
from tvcore.suite.locking import workplace
from tvcore.suite.reader import FORMAT, MANIFEST, VERSION, Part, Suite, file_digest, manifest_digest
from tvcore.suite.records import Encoder
from tvcore.suite.tensor_files import pieces

_STAGE = ".tvgen-build"
_PART_GLOBS = ["*/" + "[0-9a-f]" * 16 + ending for ending in (".jsonl", ".safetensors")]


def write_part(stage: Path, op: str, cases: Iterable[Case]) -> Part:
    """Write some cases of one operator. Files are named by their content."""
    encoder = Encoder()
    as_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
    lines = [as_json(record) + "\n" for record in list(map(encoder.case, cases))]
    (stage / op).mkdir(exist_ok=True)

    def write(content: Sequence[bytes | memoryview], ending: str) -> tuple[str, str]:
        digest = hashlib.sha256()
        for piece in content:
            digest.update(piece)
        name = f"{op}/{digest.hexdigest()[:16]}.{ending}"
        with (stage / name).open("wb") as file:
            file.writelines(content)
        return name, digest.hexdigest()

    records = write(["".join(lines).encode()], "jsonl")
    tensors = write(list(pieces(encoder.tensors)), "safetensors")
    return Part(op, len(lines), *records, *tensors)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Take `folder` for one build, and give the place where its parts wait for `publish`."""
    refuse_foreign(folder)
    with workplace(folder, _STAGE, "build") as stage:
        yield stage


def publish(stage: Path, parts: Sequence[Part], facts: dict[str, Any]) -> None:
    """Move the parts in beside the old ones, swap the manifest in one step, then tidy up.

    A part that the stage lacks must be there already.
    """
    folder = stage.parent
    manifest = {"format": FORMAT, "version": VERSION, **facts}
    manifest["parts"] = [asdict(part) for part in parts]
    manifest["digest"] = manifest_digest(manifest)
    (stage / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
    names = {name for part in parts for name in part.files}
    for name in [name for name in names if (stage / name).exists()]:
        (folder / name).parent.mkdir(exist_ok=True)
        (stage / name).replace(folder / name)
    (stage / MANIFEST).replace(folder / MANIFEST)
    for path in [path for pattern in _PART_GLOBS for path in folder.glob(pattern)]:
        if path.relative_to(folder).as_posix() not in names:
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()


def copy_suite(suite: Suite, folder: Path, **more: str) -> None:
    """Publish the same suite in another folder, with `more` facts."""
    suite.verify(suite.parts)
    with staging(folder) as stage:
        for name in {name for part in suite.parts for name in part.files}:
            (stage / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(suite.folder / name, stage / name)
        facts = json.loads((suite.folder / MANIFEST).read_bytes())
        publish(stage, suite.parts, facts | more)


def refuse_foreign(folder: Path) -> None:
    """Refuse to write to a folder that is neither a suite nor empty."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise UserError(f"{folder}: this is a file; name a new or empty folder, or a suite")
    manifest = folder / MANIFEST
    # A damaged suite may be rebuilt, so look for the format's name without parsing.
    is_suite = manifest.is_file() and f'"{FORMAT}"'.encode() in manifest.read_bytes()
    if not (is_suite or (folder / _STAGE).is_dir() or _holds_only_remains(folder)):
        raise UserError(
            f"{folder}: this folder is not a suite, so it is left alone; name a new or empty folder"
        )


def _holds_only_remains(folder: Path) -> bool:
    """Say whether a folder holds only parts, as a stopped build or a ruined manifest leaves."""
    parts = [path for pattern in _PART_GLOBS for path in folder.glob(pattern)]
    if parts:
        return all(file_digest(path).startswith(path.stem) for path in parts)
    return all(entry.is_dir() and not any(entry.iterdir()) for entry in folder.iterdir())
