"""Reads a backend's member `layouts`, and remembers what it means for each prepared node."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache, partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from tvcheck.api import Kernel
from tvcheck.layouts.language import Layout, parse_layout
from tvcheck.layouts.storage import LOGICAL, Storage, storage_of
from tvcheck.results.outcome import OutcomeError
from tvcore import Graph, Node
from tvcore.errors import UserError
from tvcore.model.types import Array
from tvcore.userfiles.document import Place

_EXAMPLE = 'write: layouts = {"input": "N C H W"}'


class StatedLayouts:
    """`owner` is the backend's function or instance. Its `layouts` may be missing, or None."""

    def __init__(self, owner: object, is_function: bool) -> None:
        self._owner, self._is_function = owner, is_function
        self._member = getattr(owner, "layouts", None)
        self._parsed = cache(self._parse)
        self._storages: WeakKeyDictionary[Node | Graph, Storage] = WeakKeyDictionary()
        if self._member is None:
            _refuse_misspelt(owner)
        elif not callable(self._member):
            self._member = self._read(self._member)

    def __bool__(self) -> bool:
        return bool(self._member)

    def storage(self, subject: Node | Graph) -> Storage:
        """How the kernel that was prepared for `subject` wants its arrays."""
        return self._storages.get(subject, LOGICAL) if self._member else LOGICAL

    def resolve(self, node: Node) -> Storage:
        """Ask the backend for a node's layouts. One that does not fit raises a UserError."""
        if self._member and node not in self._storages:
            try:
                stated = self._member(node) if callable(self._member) else self._member
            except NotImplementedError as error:
                raise OutcomeError("unsupported", str(error)) from None
            layouts = self._read(stated)
            for layout in layouts.values():
                if layout.pad == "kept" and self._is_function:
                    layout.fail("a function returns whole arrays, and keeps none; write pad=any")
            self._storages[node] = storage_of(layouts, node)
        return self.storage(node)

    def checked(self, node: Node, kernel: Kernel) -> Kernel:
        """Return the kernel of a node, once its layouts are known.

        A function or a runner may still decline in its first call. A layout need not fit a node
        that it declines, so that error waits for the call.
        """
        try:
            self.resolve(node)
        except Exception as error:
            may_decline = self._is_function or hasattr(self._owner, "close_runner")
            if isinstance(error, OutcomeError) or not may_decline:
                raise
            return partial(_raise_unless_declined, error, kernel)
        return kernel

    def _read(self, stated: object) -> dict[str, Layout]:
        if stated is None:
            return {}
        if not _is_texts(stated):
            raise UserError(f"the backend's layouts are {stated!r:.80}; {_EXAMPLE}")
        assert isinstance(stated, Mapping)
        return {
            name: self._parsed(text) if isinstance(text, str) else text
            for name, text in stated.items()
        }

    def _parse(self, text: str) -> Layout:
        return parse_layout(text, _place_in_source(self._owner, text))


def _raise_unless_declined(
    error: Exception, kernel: Kernel, inputs: list[Array], outputs: list[Array]
) -> None:
    try:
        kernel(inputs, outputs)
    except Exception as answer:
        if isinstance(answer, OutcomeError) and answer.outcome.status == "unsupported":
            raise
    raise error


def _is_texts(value: object) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(name, str) and isinstance(text, str | Layout) for name, text in value.items()
    )


def _place_in_source(owner: Any, text: str) -> Place | None:
    """Find a layout's text in the file that defines the backend, if it stands there in one line."""
    with suppress(AttributeError, OSError, ValueError):
        path = Path(inspect.unwrap(getattr(owner, "prepare", owner)).__code__.co_filename)
        places = [
            Place(path, number, line.index(quoted) + 2)
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
            for quoted in (f'"{text}"', f"'{text}'")
            if quoted in line
        ]
        if len({place.line for place in places}) == 1:
            return places[0]
    return None


def _refuse_misspelt(owner: object) -> None:
    """Refuse layouts under a similar name, since the kernel would get other arrays than it asks."""
    for name in dir(owner):
        if name.startswith("_") or not get_close_matches(name.lower(), ["layouts"], cutoff=0.85):
            continue
        value = getattr(owner, name, None)
        takes_node = inspect.isfunction(getattr(value, "__func__", value)) and (
            list(inspect.signature(value).parameters) == ["node"]  # type: ignore[arg-type]
        )
        if name != "layouts" and (takes_node or (value and _is_texts(value))):
            raise UserError(
                f"the backend's {name} is never read; name it layouts, "
                "or start a helper's name with _"
            )
