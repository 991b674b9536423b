"""Fills local memory with poison before a kernel runs. OpenCL has no call for that.

A prologue is added to the kernel's text, which poisons the memory of every work group. Where the
text does not allow one, another kernel runs first, and leaves poison behind if the device keeps it.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from tvcheck.backends.opencl.compiler import build
from tvcheck.backends.opencl.user_kernels.source_text import MACRO, blanked, without_comments

_LOCAL = re.compile(r"\b(?:__)?local\b")
_TOKEN = re.compile(r"[{};]|^[ \t]*#[ \t]*(\w*)(?:.*\\\n)*.*", re.MULTILINE)
_BEFORE_BODY = re.compile(r"\s*(?:__attribute__[^;{]{0,200})?\{")
_BRACKETS, _PARENTHESES = re.compile(r"\[[^\[\]]*\]"), re.compile(r"\([^()]*\)")
_DECLARED = re.compile(r"(\w+)\s*(?:@|$)")

# A declared array is not in scope at the start of the body, so the prologue stands at the end, and
# is reached by a jump. Its barrier thus comes before all of the user's code, and hides no race.
_JUMP = " goto tvcheck_prologue; tvcheck_body:; "
_PROLOGUE = """
if (0) {{
tvcheck_prologue:;
#define TVCHECK_FILL(start, size) \\
    for (size_t tvcheck_at = get_local_id(0) \\
             + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2)); \\
         tvcheck_at < (size); \\
         tvcheck_at += get_local_size(0) * get_local_size(1) * get_local_size(2)) \\
        ((__local uchar *)(start))[tvcheck_at] = tvcheck_poison >> tvcheck_at % 2 * 8;
{fills}
barrier(CLK_LOCAL_MEM_FENCE);
goto tvcheck_body;
}}
"""
_FLOOD = """
kernel void flood(volatile local uint *memory, uint count, uint poison)
{
    for (uint i = get_local_id(0); i < count; i += get_local_size(0))
        memory[i] = poison;
}
"""
_GROUPS_PER_UNIT = 16
# Some drivers keep a little of the local memory for themselves.
_RESERVED = 1024
_MOST_FLOODED = 1 << 18


class Rewritten(NamedTuple):
    """The kernel takes more arguments: the poison, and the size of each `local` argument."""

    text: str
    # False if the kernel may declare local memory that the prologue misses.
    is_complete: bool


def with_prologue(text: str, entry: str, pointers: Sequence[str]) -> Rewritten | None:
    """Add the prologue to each definition of `entry`, whose `local` parameters are `pointers`.

    Return None if the text shows no local memory of that kernel.
    """
    code = blanked(MACRO, without_comments(text))
    sizes = [f"tvcheck_size_{number}" for number in range(len(pointers))]
    parameters = "".join(f", uint {name}" for name in ("tvcheck_poison", *sizes))
    insertions: list[tuple[int, str]] = []
    is_complete = True
    for list_end, start in _definitions(code, entry):
        statements, end = _outermost_statements(code, start)
        fills = [f"TVCHECK_FILL({a}, {b})" for a, b in zip(pointers, sizes, strict=True)]
        for statement, after in statements:
            names = _local_variables(statement)
            is_complete &= bool(names) or "*" in statement or not _LOCAL.search(statement)
            for name in names:
                # The declaration may stand under an #if.
                marker = f"TVCHECK_HAS_{after}_{name}"
                insertions.append((after, f"\n#define {marker}\n"))
                fills.append(f"#ifdef {marker}\nTVCHECK_FILL(&{name}, sizeof({name}))\n#endif")
        if fills:
            prologue = _PROLOGUE.format(fills="\n".join(fills))
            insertions += [(list_end, parameters), (start, _JUMP), (end, prologue)]
    if not insertions:
        return None
    for at, inserted in sorted(insertions, key=lambda each: each[0])[::-1]:
        text = text[:at] + inserted + text[at:]
    return Rewritten(text, is_complete)


def has_local_in_a_macro(code: str) -> bool:
    return any(_LOCAL.search(macro[0]) for macro in MACRO.finditer(code))


def _definitions(code: str, entry: str) -> Iterator[tuple[int, int]]:
    """Yield where each definition's parameters end, and where its body starts."""
    for name in re.finditer(rf"\b{re.escape(entry)}\s*\(", code):
        depth = 1
        for mark in re.compile("[(){;]").finditer(code, name.end()):
            depth += {"(": 1, ")": -1}.get(mark[0], -depth)
            if not depth:
                if mark[0] == ")" and (body := _BEFORE_BODY.match(code, mark.end())):
                    yield mark.start(), body.end()
                break


def _outermost_statements(code: str, start: int) -> tuple[list[tuple[str, int]], int]:
    """Return a body's statements, each with the place after it, and the place of its last brace.

    OpenCL allows local variables only in a kernel's outermost block.
    """
    statements, depth = [], 1
    # Both branches of an #if may open the same block.
    depths_at_if: list[int] = []
    for token in _TOKEN.finditer(code, start):
        if depth == 1:
            is_whole = token[0] == ";"
            statements.append((code[start : token.start()] + "=" * (not is_whole), token.end()))
        start, directive = token.end(), token[1] or ""
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth:
            return statements, token.start()
        if directive.startswith("if"):
            depths_at_if.append(depth)
        elif directive.startswith("el") and depths_at_if:
            depth = depths_at_if[-1]
        elif directive == "endif" and depths_at_if:
            depths_at_if.pop()
    return [], len(code)


def _local_variables(statement: str) -> list[str]:
    """Return the names that a statement declares in local memory. They have no initial value."""
    if not _LOCAL.search(statement) or "typedef" in statement.split():
        return []
    while _BRACKETS.search(statement):
        statement = _BRACKETS.sub("@", statement)
    if "=" in statement or re.search(r"\([\w\s]*\*[\w\s]*\)\s*[^\s)]", statement):
        return []
    while _PARENTHESES.search(statement):
        statement = _PARENTHESES.sub(" ", statement)
    pieces = statement.replace("__attribute__", " ").split(",")
    return [found[1] for piece in pieces if "*" not in piece and (found := _DECLARED.search(piece))]


class Flood:
    """Leaves poison in as many compute units as its work groups happen to reach."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        self._queue = queue

    @cached_property
    def _kernel(self) -> cl.Kernel:
        return cl.Kernel(build(self._queue.context, _FLOOD), "flood")

    def __call__(self, word: int) -> None:
        device = self._queue.device
        count = min(device.local_mem_size - _RESERVED, _MOST_FLOODED) // 4
        group = 1 if device.type & cl.device_type.CPU else min(device.max_work_group_size, 64)
        whole = device.max_compute_units * _GROUPS_PER_UNIT * group
        values: list[Any] = [cl.LocalMemory(4 * count), *map(np.uint32, [count, word * 0x10001])]
        with suppress(cl.Error):  # That is no fault of the user's kernel.
            self._kernel(self._queue, (whole,), (group,), *values)
