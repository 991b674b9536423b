"""The survivors that have been explained, from labels.toml."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

PATH = Path(__file__).with_name("labels.toml")
EQUIVALENT, UNSEEN = "equivalent", "unseen"


def _entries() -> Iterator[tuple[str, str]]:
    document = tomllib.loads(PATH.read_text())
    for label in (EQUIVALENT, UNSEEN):
        for group in document.get(label, ()):
            for id in group["mutants"]:
                yield id, label


def labels() -> dict[str, str]:
    """The label of each listed mutant, by id."""
    return dict(_entries())
