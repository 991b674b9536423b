"""Works out what a layout means for one operand of a node, or says why it does not fit."""

import math
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

import numpy as np

from tvcheck.layouts.axis_names import AXES
from tvcheck.layouts.language import REST, Layout, Merged, Term
from tvcheck.layouts.packing import Digit, Packing
from tvcore import Node, Operand
from tvcore.errors import unknown
from tvcore.model.types import TYPES

_MOST_BLOCK = 1 << 16
_MOST_PADDING = 1 << 28
# NumPy 1 has no arrays of a higher rank.
_MOST_PARTS = 32


class _Part(NamedTuple):
    """`index[axis] // step % size`. The outermost part of an axis has no size."""

    axis: int
    step: int = 1
    size: int | None = None


def bind(layout: Layout, node: Node, operand: Operand) -> Packing:
    return _Binder(layout, node, operand).packing()


class _Binder:
    def __init__(self, layout: Layout, node: Node, operand: Operand) -> None:
        self._layout, self._node, self._operand = layout, node, operand
        built_in = tuple(AXES.get(node.op, {}).get(operand.name, REST).split())
        self._written = built_in if layout.names is None else layout.names
        self._names, self._rest = self._name_axes(self._written)

    def packing(self) -> Packing:
        layout, operand = self._layout, self._operand
        axes = [parts for terms in layout.axes for parts in self._stored_axes(terms)]
        parts = [part for merged in axes for part in merged]
        for axis in range(len(operand.shape)):
            self._check_covered(axis, [part for part in parts if part.axis == axis])
        digits = tuple(tuple(map(self._digit, merged)) for merged in axes)
        packing = Packing(operand.shape, self._names, digits, layout.first_nibble, self._pad())
        if layout.first_nibble and TYPES[operand.type].bits != 4:
            self._fail("only 4-bit elements go two to a byte; give other types another layout")
        if layout.first_nibble and [part.size for merged in axes[-1:] for part in merged] != [2]:
            self._fail(f"a byte holds two elements; write as in {layout.first_nibble}_first(K%2)")
        if len(parts) > _MOST_PARTS:
            self._fail(f"it has more than {_MOST_PARTS} terms; split fewer axes")
        if math.prod(packing.extents) - math.prod(operand.shape) > _MOST_PADDING:
            self._fail(f"it adds more than {_MOST_PADDING:,} elements of padding; use less")
        return packing

    def _name_axes(self, written: tuple[str, ...]) -> tuple[tuple[str, ...], range]:
        """Return a name for each logical axis, and the axes that `...` stands for."""
        rank, named = len(self._operand.shape), [name for name in written if name != REST]
        if rank < len(named) or (rank > len(named) and REST not in written):
            self._fail(
                f'"{" ".join(written)}" names {len(named)} axes, and it has {rank}; '
                'name its own before "->", with "..." for any number, or decline such nodes'
            )
        start = written.index(REST) if REST in written else 0
        rest = range(start, start + rank - len(named))
        return (*named[:start], *map(str, rest), *named[start:]), rest

    def _stored_axes(self, terms: Merged | None) -> list[list[_Part]]:
        if terms is None:
            return [[part] for part in self._parts(Term(REST))]
        return [[part for term in terms for part in self._parts(term)]]

    def _parts(self, term: Term) -> Iterator[_Part]:
        if term.axis == REST:
            if REST not in self._written:
                self._fail(
                    f'"..." stands for no axis of {" ".join(self._names)}; list them all, '
                    'or name them anew, as in "... C -> C ..."'
                )
            yield from map(_Part, self._rest)
            return
        step, size = 1, None
        for sign, word in term.steps:
            number = self._number(word)
            if size is not None and size % number:
                self._fail(f"in {term}, {number} does not divide {size}; blocks must nest")
            if sign == "%":
                size = number
            else:
                step, size = step * number, size and size // number
        yield _Part(self._axis(term.axis), step, size)

    def _axis(self, name: str) -> int:
        names = self._names
        if name in names:
            return names.index(name)
        # Operators tell IH from OH and KH, which within one operand is seldom needed.
        longer = [each for each in names if len(each) == 2 and each.isupper() and each[1] == name]
        if len(longer) == 1:
            return names.index(longer[0])
        if longer:
            self._fail(f'"{name}" may be {" or ".join(longer)}; write one of those')
        if self._written == (REST,):
            self._fail('its axes have no names; name them first, as in "... H W -> ... W H"')
        known = " ".join(self._written)
        self._fail(f'unknown axis "{name}"; its axes are {known}, with spaces between them')

    def _number(self, word: str) -> int:
        attrs = {name: value for name, value in self._node.attrs.items() if type(value) is int}
        if not word.isdigit() and word not in attrs:
            self._fail(f"{word} is no number; {unknown('integer attribute', word, attrs)}")
        number: int = attrs[word] if word in attrs else int(word)
        if not 1 <= number <= _MOST_BLOCK:
            self._fail(f"{number} is no size of a block; give 1 to {_MOST_BLOCK:,}")
        return number

    def _check_covered(self, axis: int, parts: list[_Part]) -> None:
        """See that each element has one place, and each place at most one element."""
        name = REST if axis in self._rest else self._names[axis]
        if not parts:
            self._fail(f'it leaves out "{name}"; list every axis, and merge them with (A B)')
        reach: float = 1
        for _, step, size in sorted(parts, key=lambda part: (part.step, part.size or math.inf)):
            if step < reach:
                self._fail(f'it uses a part of "{name}" twice; split an axis as in C/4 and C%4')
            if step > reach:
                lacking = f"{name}/{reach}%{step // reach}" if reach > 1 else f"{name}%{step}"
                remedy = "blocks must nest" if step % reach else f"add {lacking}"
                self._fail(f'it leaves out a part of "{name}"; {remedy}')
            reach = step * size if size else math.inf
        if reach < math.inf:
            self._fail(f'it leaves out a part of "{name}"; add {name}/{reach}')

    def _digit(self, part: _Part) -> Digit:
        return part.axis, part.step, part.size or -(-self._operand.shape[part.axis] // part.step)

    def _pad(self) -> float | str:
        word, operand = self._layout.pad, self._operand
        if word == "kept" and operand in self._node.inputs:
            self._fail("pad=kept is for outputs; say what an input's holds, as in pad=0")
        if word in ("", "any", "kept"):
            return word
        constants = {
            each.name: each.value.item()
            for each in self._node.inputs
            if each.value is not None and each.value.size == 1
        }
        try:
            value = float(constants.get(word, word))
        except ValueError:
            self._fail(f"pad is no number; {unknown('word', word, ['any', 'kept', *constants])}")
        traits = TYPES[operand.type]
        with np.errstate(all="ignore"):
            is_held = float(np.array(value).astype(traits.dtype)) == value
        if not is_held or not (traits.is_float or traits.lowest <= value <= traits.highest):
            self._fail(f"pad={word} is no exact value of {operand.type}; give one, or pad=any")
        return value

    def _fail(self, message: str) -> NoReturn:
        operand = self._operand
        self._layout.fail(f"for {self._node.op}'s {operand.name}, {operand}: {message}")
