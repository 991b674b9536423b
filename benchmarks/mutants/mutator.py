"""All the mutants of a kernel, and a fixed sample of the mutants of many."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from .changes import KINDS, TO_HALF, Edit
from .syntax import Function, Program

SHARED = "shared"


class Kernel(NamedTuple):
    """An entry point of the program that a template gives for some types."""

    template: str
    types: str
    entry: str
    source: str


class Change(NamedTuple):
    kind: str
    function: Function
    # The line with the edit marked in it, and a number if the function has that line twice.
    line: str
    edit: Edit


@dataclass(frozen=True)
class Mutant:
    kernel: Kernel
    change: Change

    @property
    def id(self) -> str:
        """It holds no line number, so it outlasts edits to other lines."""
        template, types, entry, _ = self.kernel
        function = self.change.function
        place = template, types, entry.removesuffix("_kernel"), function.name * function.is_helper
        return f"{'/'.join(filter(None, place))}: {self.change.line}"

    @property
    def source(self) -> str:
        (start, end, new), original = self.change.edit, self.kernel.source
        return TO_HALF * ("to_half(" in new) + original[:start] + new + original[end:]


_program = cache(Program)


@cache
def _changes(source: str, function: Function) -> list[Change]:
    changes = []
    programs = {source}
    lines: Counter[str] = Counter()
    for node in function.nodes:
        for kind, edits in KINDS.items():
            for edit in edits(node, function):
                before, old, after = (
                    source[: edit.start],
                    source[edit.start : edit.end],
                    source[edit.end :],
                )
                if (program := before + edit.new + after) in programs:
                    continue
                programs.add(program)
                marked = "{{" + f"{old} => {edit.new}" + "}}"
                words = (before.rpartition("\n")[2] + marked + after.partition("\n")[0]).split()
                line = " ".join(words)
                lines[line] += 1
                number = f" #{lines[line]}" if lines[line] > 1 else ""
                changes.append(Change(kind, function, line + number, edit))
    return changes


def mutants(kernel: Kernel) -> Iterator[Mutant]:
    """Each has one change, in code that the entry point reaches."""
    for function in _program(kernel.source).reached(kernel.entry):
        for change in _changes(kernel.source, function):
            yield Mutant(kernel, change)


def _lot(seed: int, name: str) -> bytes:
    return hashlib.sha256(f"{seed} {name}".encode()).digest()


def sample(kernels: Iterable[Kernel], quota: int, seed: int) -> dict[str, list[Mutant]]:
    """Up to `quota` changed lines from each template, each in one of the kernels that have it.

    Helpers that several templates use form one further stratum, or they would fill all others.
    Lots are hashes of names, so a new kernel or line leaves nearly all of the sample as it was.
    """
    everything = [mutant for kernel in kernels for mutant in mutants(kernel)]
    users = defaultdict(set)
    for each in everything:
        if each.change.function.is_helper:
            users[each.change.function.name].add(each.kernel.template)
    strata: dict[str, dict[str, list[Mutant]]] = defaultdict(lambda: defaultdict(list))
    for each in everything:
        stratum = SHARED if len(users[each.change.function.name]) > 1 else each.kernel.template
        strata[stratum][each.change.line].append(each)
    return {
        stratum: [
            min(lines[line], key=lambda mutant: _lot(seed, mutant.id))
            for line in sorted(lines, key=lambda line: _lot(seed, f"{stratum} {line}"))[:quota]
        ]
        for stratum, lines in sorted(strata.items())
    }
