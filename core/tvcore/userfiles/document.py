"""Reads the YAML files that users write, keeping the place of everything in them.

Scalars stay text until their reader knows what it wants, which closes YAML's traps: `N` and
`on` are no booleans, `1e-3` is a number, and `1:3` is not sixty-three.
"""

import codecs
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import yaml

from tvcore.errors import UserError, unknown

MOST_BYTES = 1 << 20
MOST_DEPTH = 20
MOST_ITEMS = 100_000

_QUOTE = "put quotes round a value that holds [ ] { } or starts with * & % @ !"
# Other tags change what a value means, and ! is more often meant as "not".
_PLAIN_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map")
}
_PASTED = {
    "\xa0": "the text here has a no-break space; type a plain one",
    "[" * MOST_DEPTH: f"nest at most {MOST_DEPTH} deep",
    "```": "remove the lines of ``` round the text",
}


@dataclass(frozen=True)
class Place:
    path: Path
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"

    def shifted(self, columns: int) -> "Place":
        return replace(self, column=self.column + columns)

    def fail(self, message: str) -> NoReturn:
        raise UserError(f"{self}: {message}") from None


@dataclass(frozen=True)
class Item:
    """Text, a list or a mapping. For a mapping's value, `key` is where its key stands."""

    value: "str | list[Item] | dict[str, Item]"
    place: Place
    key: Place

    @staticmethod
    def of(value: object, place: Place) -> "Item":
        """A value from a user's Python, as if it had been written in YAML at `place`."""
        if isinstance(value, Mapping):
            return Item({str(k): Item.of(each, place) for k, each in value.items()}, place, place)
        if isinstance(value, list | tuple | set | frozenset):
            listed = value if isinstance(value, list | tuple) else sorted(value, key=str)
            return Item([Item.of(each, place) for each in listed], place, place)
        if not isinstance(value, str | int | float):
            place.fail(f"expected text, a list or a mapping, and found {value!r:.60}")
        return Item(str(value), place, place)

    def plain(self) -> Any:
        """The same as text, lists and dicts, with no places."""
        if isinstance(self.value, dict):
            return {name: child.plain() for name, child in self.value.items()}
        return self.value if isinstance(self.value, str) else [each.plain() for each in self.value]

    def text(self) -> str:
        if not isinstance(self.value, str):
            found = "list" if isinstance(self.value, list) else "mapping"
            self.place.fail(f"expected one value, found a {found}; {_QUOTE}")
        if not self.value.strip():
            self.key.fail("this has no value; give it one, or remove the line")
        return self.value.strip()

    def items(self) -> "list[Item]":
        """A list; one value stands for a list of one."""
        if isinstance(self.value, list):
            return self.value
        return [] if self.value == "" else [self]

    def mapping(
        self, allowed: Collection[str] | None = None, required: Collection[str] = ()
    ) -> "dict[str, Item]":
        entries = {} if self.value == "" else self.value
        if not isinstance(entries, dict):
            self.place.fail('expected a mapping; write lines of "name: value", with a space')
        for name, item in entries.items():
            if allowed is not None and name not in allowed:
                item.key.fail(unknown("key", name, allowed))
        for name in required:
            if name not in entries:
                self.place.fail(f'the key "{name}" is missing; add it')
        return entries

    def choice(self, what: str, known: Collection[str]) -> str:
        """Return the text, which must be one of the `known` words."""
        if (word := self.text()) not in known:
            self.place.fail(unknown(what, word, known))
        return word

    def flag(self) -> bool:
        if (word := self.text().lower()) not in ("true", "false"):
            self.place.fail(f'expected true or false, found "{self.text()}"')
        return word == "true"


def read_document(path: Path) -> Item:
    """Read one YAML document. Callers share the result, so they must not change it."""
    return _document(path, read_text(path))


@lru_cache(maxsize=256)  # Many specs extend one file, and a build digests each of them too.
def _document(path: Path, text: str) -> Item:
    start = Place(path)
    try:
        events = yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return _Reader(path, events).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        place = Place(path, mark.line + 1, mark.column + 1) if mark else start
        # A line that is not a mapping shows only when the next one is read.
        lines = "".join(text.splitlines()[max(place.line - 2, 0) : place.line])
        remedy = "use spaces, not tabs" if "\t" in lines else remedy_for_pasted(lines)
        remedy = remedy or f"check the indentation, and {_QUOTE}"
        place.fail(f"not valid YAML ({error.problem}); {remedy}")


def remedy_for_pasted(text: str) -> str:
    """For text that does not parse, if it shows one of the usual causes."""
    return next((remedy for sign, remedy in _PASTED.items() if sign in text), "")


def read_text(path: Path) -> str:
    """A file that a user wrote: in UTF-8, or in UTF-16 with its byte-order mark."""
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        Place(path).fail(f"the file is larger than {MOST_BYTES >> 20} MiB; split it")
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        place = Place(path, content.count(b"\n", 0, error.start) + 1)
        place.fail(f"not valid text ({error.reason}); save the file as UTF-8")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if found := yaml.reader.Reader.NON_PRINTABLE.search(text):
        place = Place(path, text.count("\n", 0, found.start()) + 1)
        remedy = "save the file as UTF-8" if found[0] == "\0" else "remove it"
        place.fail(f"not valid text (it has the control character {found[0]!r}); {remedy}")
    return text


class _Anchored(NamedTuple):
    """What an alias stands for, and how much it counts toward each limit."""

    item: Item
    values: int
    characters: int
    height: int


class _Reader:
    def __init__(self, path: Path, events: Iterator[yaml.Event]) -> None:
        self._path = path
        self._events = events
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._characters = 0

    def document(self) -> Item:
        found: list[Item] = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (item := self._item(event, 0)).value != "":
                found.append(item)
        if not found:
            Place(self._path).fail("the file is empty; fill it in, or remove it")
        if len(found) > 1:
            found[1].place.fail("a second document starts here; give it a file of its own")
        return found[0]

    def _item(self, event: yaml.Event, depth: int, key: Place | None = None) -> Item:
        mark = event.start_mark
        assert mark is not None and isinstance(event, yaml.NodeEvent)
        quoted = isinstance(event, yaml.ScalarEvent) and event.style in ("'", '"')
        place = Place(self._path, mark.line + 1, mark.column + 1 + quoted)
        values, characters = self._values, self._characters
        value: str | list[Item] | dict[str, Item]
        self._count(place, depth, values=1)
        if (tag := getattr(event, "tag", None)) and tag not in _PLAIN_TAGS:
            Place(self._path, mark.line + 1, mark.column + 1).fail(
                'YAML takes a leading ! for a tag, and drops it; write "not" to deny a condition, '
                "or put quotes round a text"
            )
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                place.fail(f'"*{event.anchor}" names no anchor; {_QUOTE}')
            original = self._anchors[event.anchor]
            value = original.item.value
            self._count(place, depth + original.height, original.values, original.characters)
        elif isinstance(event, yaml.ScalarEvent):
            value = event.value
            self._count(place, depth, characters=len(event.value))
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._item(child, depth + 1) for child in self._children()]
        else:
            value = self._entries(depth)
        item = Item(value, place, key or place)
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self._anchors[event.anchor] = _Anchored(
                item, self._values - values, self._characters - characters, _height(item)
            )
        return item

    def _count(self, place: Place, depth: int, values: int = 0, characters: int = 0) -> None:
        self._values += values
        self._characters += characters
        if depth > MOST_DEPTH:
            place.fail(f"nested more than {MOST_DEPTH} deep; flatten it")
        if self._values > MOST_ITEMS:
            place.fail(f"more than {MOST_ITEMS:,} values, aliases counted in full; split the file")
        if self._characters > MOST_BYTES:
            place.fail(f"more than {MOST_BYTES >> 20} MiB, aliases counted in full; split the file")

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _entries(self, depth: int) -> dict[str, Item]:
        entries: dict[str, Item] = {}
        for event in self._children():
            key = self._item(event, depth + 1)
            name = key.text()
            if name in entries:
                first = entries[name].key.line
                key.place.fail(f'"{name}" is given twice, first on line {first}; keep one')
            if name == "<<":
                key.place.fail('"<<" merges nothing here; write the keys out, or alias all of them')
            if name.count(")") > name.count("("):
                key.place.fail("a comma inside {...} cut a value in two; put quotes round it")
            entries[name] = self._item(next(self._events), depth + 1, key.place)
        return entries


def _height(item: Item) -> int:
    if isinstance(item.value, str):
        return 0
    inner = item.value.values() if isinstance(item.value, dict) else item.value
    return max((1 + _height(each) for each in inner), default=0)
