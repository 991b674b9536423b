"""Moves an error from a built-in spec to the line of the user's spec that led to it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tvcore.errors import UserError
from tvcore.userfiles.document import Item, Place, read_document, read_text
from tvgen.spec.files import is_built_in
from tvgen.spec.model import Pin

_LOCATED = re.compile(r"(.+?):(\d+):(\d+): (.*)", re.DOTALL)


@contextmanager
def blaming_user(sources: Sequence[Path], stated: Pin | None = None) -> Iterator[None]:
    """`sources` are a spec and all that it extends; `stated` is the case at work, if it has one."""
    try:
        yield
    except UserError as error:
        own = [path for path in sources if path.suffix != ".py" and not is_built_in(path)]
        if not own or not (found := _LOCATED.fullmatch(str(error))):
            raise
        place, message = Place(Path(found[1]), int(found[2]), int(found[3])), found[4]
        case = stated.place if stated and stated.place.path in own else None
        if is_built_in(place.path):
            blamed = case or _cause(own, place)
            blamed.fail(f"{message} (from the built-in {place.path.name}:{place.line})")
        if case and place == read_document(sources[0]).place:
            case.fail(message)
        if case and (place.path, place.line) != (case.path, case.line):
            place.fail(f"{message} (for the case at {case})")
        raise


def _cause(own: Sequence[Path], failed: Place) -> Place:
    """The user's definition that the failing line names, or else the first, or else the file."""
    files = [read_document(path) for path in own]
    definitions = [entry for file in files for entry in _definitions(file)]
    words = re.findall(r"\w+", read_text(failed.path).splitlines()[failed.line - 1])
    named = [entry for entry in definitions if entry[0] in words]
    return next((item.place for _, item in (*named, *definitions)), files[0].place)


def _definitions(file: Item) -> Iterator[tuple[str, Item]]:
    for key, item in file.mapping().items():
        if isinstance(item.value, dict):
            yield from item.value.items()
        elif key not in ("extends", "op", "summary"):
            yield key, item
