"""Reads the text of a layout, such as `N C/4 H W C%4; pad=0`."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple, NoReturn

from tvcore.errors import UserError, unknown
from tvcore.userfiles.document import Place

REST = "..."
_LONGEST = 400
_NIBBLES = {"low_first": "low", "high_first": "high"}
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_TOKEN = re.compile(r"\.\.\.|//|\w+|[^\s,]", re.ASCII)
_PAD = re.compile(r"\s*pad\s*=\s*([\w.+-]+)\s*", re.ASCII)


class Term(NamedTuple):
    """An axis, and what is done to its index: each step is `/` or `%`, with a number or a name."""

    axis: str
    steps: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        return self.axis + "".join(sign + word for sign, word in self.steps)


Merged = tuple[Term, ...]


@dataclass(frozen=True)
class Layout:
    """A layout as it was written. What it means depends on the operand that it is applied to."""

    text: str
    place: Place | None = field(default=None, compare=False)
    # The logical axes, if the text names them before an arrow.
    names: tuple[str, ...] | None = None
    # Each stored axis, as the terms that are merged into it. None stands for a bare `...`.
    axes: tuple[Merged | None, ...] = ()
    # As in `Packing`.
    first_nibble: str = ""
    # The word after `pad=`.
    pad: str = ""

    def __str__(self) -> str:
        return self.text

    def fail(self, message: str) -> NoReturn:
        where = f"{self.place}: " if self.place else ""
        raise UserError(f'{where}in the layout "{self.text}": {message}') from None


def parse_layout(text: str, place: Place | None = None) -> Layout:
    """Read a layout. Its errors name `place`, also those that only a node brings out."""
    layout = Layout(" ".join(text.split()), place)
    if len(layout.text) > _LONGEST:
        shortened = replace(layout, text=f"{layout.text[:40]} ...")
        shortened.fail(f"a layout has at most {_LONGEST} characters; shorten it")
    body, has_option, option = layout.text.partition(";")
    left, has_arrow, right = body.rpartition("->")
    pad = _PAD.fullmatch(option)
    if has_option and not pad:
        layout.fail('after ";" comes one setting: pad=any, pad=kept, or a value, as in pad=0')
    axes, first_nibble = _Reader(layout, right).axes()
    names = _names(layout, left) if has_arrow else None
    for term in (term for terms in axes for term in terms or [Term(REST)]):
        if names is not None and term.axis not in names:
            layout.fail(unknown("axis", term.axis, names))
    return Layout(layout.text, place, names, axes, first_nibble, pad[1] if pad else "")


def _names(layout: Layout, text: str) -> tuple[str, ...]:
    names = tuple(_TOKEN.findall(text))
    for name in names:
        if name != REST and not _NAME.fullmatch(name):
            layout.fail(f'"{name}" cannot come before "->"; there, give each logical axis a name')
        if names.count(name) > 1:
            layout.fail(f'"{name}" comes twice before "->"; give each axis a name of its own')
    return names


class _Reader:
    """Reads the stored axes."""

    def __init__(self, layout: Layout, text: str) -> None:
        self._layout, self._tokens = layout, _TOKEN.findall(text)

    def axes(self) -> tuple[tuple[Merged | None, ...], str]:
        axes: list[Merged | None] = []
        first_nibble = ""
        while self._tokens:
            if first_nibble:
                self._layout.fail(f"{first_nibble}_first(...) lies within a byte; put it last")
            if self._tokens[0] in _NIBBLES:
                first_nibble = _NIBBLES[self._tokens.pop(0)]
                if not self._takes("("):
                    self._unexpected(f"brackets, as in {first_nibble}_first(K%2)")
                axes.append(self._group())
            elif self._takes(REST):
                axes.append(None)
            else:
                axes.append(self._group() if self._takes("(") else (self._term(),))
        if not axes:
            self._layout.fail("it has no axes; list them from the outermost in, as in N C H W")
        return tuple(axes), first_nibble

    def _group(self) -> Merged:
        terms = [self._term()]
        while not self._takes(")"):
            if not self._tokens:
                self._unexpected('")"')
            terms.append(self._term())
        return tuple(terms)

    def _term(self) -> Term:
        if self._takes(REST):
            return Term(REST)
        if not self._tokens or not _NAME.fullmatch(self._tokens[0]):
            self._unexpected("an axis, as in C, C/4 or C%4")
        axis, steps = self._tokens.pop(0), []
        while self._tokens and self._tokens[0] in ("/", "//", "%"):
            sign = self._tokens.pop(0)[0]
            if not self._tokens or not re.fullmatch(r"\w+", self._tokens[0], re.ASCII):
                self._unexpected(f'a number or an attribute after "{sign}"')
            steps.append((sign, self._tokens.pop(0)))
        return Term(axis, tuple(steps))

    def _takes(self, token: str) -> bool:
        if is_next := self._tokens[:1] == [token]:
            del self._tokens[0]
        return is_next

    def _unexpected(self, wanted: str) -> NoReturn:
        found = f'"{self._tokens[0]}"' if self._tokens else "the end"
        self._layout.fail(f"expected {wanted}, found {found}; see docs/layouts.md")
