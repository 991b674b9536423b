"""Reads `cases` and `fast_paths`: the values that a spec fixes for some of its variables."""

from collections.abc import Collection, Iterable
from typing import Any

from tvcore.errors import unknown
from tvcore.model.types import type_name
from tvcore.userfiles.document import Item
from tvgen.language.reading import literal
from tvgen.spec.model import MOST_CASES, ROW, Pin, Space, TypeRow


def read_pins(item: Item, space: Space, rows: tuple[TypeRow, ...], own: bool) -> tuple[Pin, ...]:
    """A spec may narrow the types that it inherits; an inherited pin then keeps those left."""
    pins, count = [], 0
    for entry in item.items():
        pins.append(_pin(entry, space, rows, own))
        if (count := count + len(pins[-1].rows)) > MOST_CASES:
            entry.place.fail(f"this gives more than {MOST_CASES:,} cases; list fewer")
    return tuple(pin for pin in pins if pin.rows)


def pin_text(values: Iterable[tuple[str, Any]]) -> str:
    """Write names and values as an entry of `cases`."""
    return f"{{{', '.join(f'{name}: {_text(value)}' for name, value in values)}}}"


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_text, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _pin(item: Item, space: Space, rows: tuple[TypeRow, ...], own: bool) -> Pin:
    """Values for some variables. Pinned types select rows; the rest must be constant."""
    entries = dict(item.mapping([n for n in space.variables if n.isidentifier() and n != ROW]))
    chosen = list(range(len(rows)))
    for name in [name for name in entries if name in rows[0].values]:
        entry = entries.pop(name)
        known = {str(row.values[name]) for row in rows}
        wanted = {_spelled(each, known): each for each in entry.items()}
        for word in wanted.keys() - known if own else ():
            wanted[word].place.fail(unknown("type for this spec", word, known))
        chosen = [index for index in chosen if str(rows[index].values[name]) in wanted]
    if own and not chosen:
        item.place.fail("no row of types has this combination; pick one from types")
    values = {name: _pinned(name, entry, space) for name, entry in entries.items()}
    try:
        implied: dict[str, Any] = {}
        for imply in space.implied:
            implied |= imply(values | implied)
    except (TypeError, ValueError) as error:
        item.place.fail(f"these values do not fit the spec: {error}")
    places = {name: entry.place for name, entry in entries.items()}
    for name in sorted(values.keys() & implied.keys()):
        if values[name] != implied[name]:
            needed = list(implied[name]) if isinstance(implied[name], tuple) else implied[name]
            places[name].fail(f'the other values here make "{name}" {needed}; leave it out')
    return Pin(item.place, tuple(chosen), values, implied, places)


def _pinned(name: str, item: Item, space: Space) -> Any:
    value = literal(item)
    try:
        return space.readers[name](value) if name in space.readers else value
    except ValueError as error:
        item.place.fail(f'this does not fit "{name}" ({error}); correct it')


def _spelled(item: Item, known: Collection[str]) -> str:
    return next((each for each in known if type_name(each) == type_name(item.text())), item.text())
