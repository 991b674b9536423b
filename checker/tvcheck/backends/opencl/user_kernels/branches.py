"""Follows the preprocessor through the user's sources, to find the branches that no launch builds.

A condition that depends on the device, on the node or on a macro with parameters may go either way.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tvcheck.backends.opencl.user_kernels.launches import Launch
from tvcheck.backends.opencl.user_kernels.source_text import read_source, without_comments
from tvcheck.backends.opencl.user_kernels.sources import include_folders, option_macros

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)((?:.*\\\n)*.*)", re.MULTILINE)
_WORD = re.compile(r"\bdefined\b[\s(]*?(?:\(\s*(\w+)\s*\)|(\w+))|\w+")
_NUMBER = re.compile(r"(0x[\da-f]+|0|[1-9]\d*)[ul]*", re.IGNORECASE)
_COMPILERS = re.compile(r"(cl_|cles_|CL_|CLK_|FP_FAST_|__|FLT_|DBL_|HALF_)\w*|\w+_(MAX|MIN)")
_OPERATORS: dict[type, Callable[[Any, Any], int]] = {
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le},
    **{ast.Gt: operator.gt, ast.GtE: operator.ge, ast.Add: operator.add, ast.Sub: operator.sub},
    **{ast.Mult: operator.mul, ast.Mod: operator.mod, ast.BitAnd: operator.and_},
}
_UNKNOWN, _DEEPEST = "unknown", 8


@dataclass(frozen=True, order=True)
class Branch:
    file: Path
    line: int
    text: str


def unbuilt_branches(launches: Sequence[Launch]) -> list[Branch]:
    """Those that some launch skips and none may build. Of nested ones it gives the outermost."""
    walks = list(map(_Walk, launches))
    skipped = {branch for walk in walks for branch in walk.skipped}
    return sorted(skipped.difference(*(walk.built for walk in walks)))


class _Walk:
    def __init__(self, launch: Launch) -> None:
        self.built: set[Branch] = set()
        self.skipped: set[Branch] = set()
        self._folders = [launch.source.parent, *include_folders(launch)]
        self._seen: set[Path] = set()
        # Each macro's text, or None if it may or may not be defined.
        self._macros: dict[str, str | None] = {"true": "1", **option_macros(launch)}
        self._macros |= dict.fromkeys(launch.defines, _UNKNOWN)
        self._macros[_UNKNOWN] = None
        self._follow(launch.source.resolve(), is_sure=True)

    def _follow(self, file: Path, is_sure: bool) -> None:
        self._seen.add(file)
        # For each open #if: whether its present branch is built, and whether an earlier one was.
        opened: list[tuple[bool | None, bool | None]] = []
        for word, rest, branch, body in _directives(file):
            if word in ("if", "ifdef", "ifndef"):
                opened.append((False, False))
            if word == "endif":
                del opened[-1:]
            elif word in ("if", "ifdef", "ifndef", "elif", "else") and opened:
                earlier = _either(*opened.pop())
                holds = False if earlier else self._holds(word, rest)
                is_met = False not in (now for now, _ in opened)
                opened.append((None if holds and earlier is None else holds, earlier))
                if is_met and _matters(word, rest, body):
                    (self.skipped if holds is False else self.built).add(branch)
            elif False not in (states := [now for now, _ in opened]):
                self._carry_out(word, rest, file, is_sure and all(states))

    def _carry_out(self, word: str, rest: str, file: Path, is_sure: bool) -> None:
        if word == "include":
            paths = (
                (folder / rest.strip('"<>')).resolve() for folder in (file.parent, *self._folders)
            )
            if (path := next(filter(Path.is_file, paths), None)) and path not in self._seen:
                self._follow(path, is_sure)
        elif word in ("define", "undef") and (found := re.match(r"(\w+)(\(?)(.*)", rest)):
            name, bracket, text = found.groups()
            self._macros[name] = (_UNKNOWN if bracket else text) if is_sure else None
            if word == "undef" and is_sure:
                del self._macros[name]

    def _holds(self, word: str, rest: str) -> bool | None:
        forms = {"ifdef": f"defined {rest}", "ifndef": f"!defined {rest}", "else": "1"}
        text = self._expanded(forms.get(word, rest), _DEEPEST)
        text = re.sub("!(?!=)", "~", text).replace("&&", " and ").replace("||", " or ")
        try:
            value = _value(ast.parse(text.strip(), mode="eval").body)
        except (SyntaxError, ValueError, ArithmeticError, RecursionError):
            return None
        return None if value is None else bool(value)

    def _expanded(self, text: str, depth: int) -> str:
        def meaning(found: re.Match[str]) -> str:
            if number := _NUMBER.fullmatch(found[0]):
                return number[1]
            name = (tested := found[1] or found[2]) or found[0]
            if name not in self._macros:
                return _UNKNOWN if _COMPILERS.fullmatch(name) or name[0].isdigit() else "0"
            if (value := self._macros[name]) is None or not depth:
                return _UNKNOWN
            return "1" if tested else self._expanded(value, depth - 1)

        return _WORD.sub(meaning, text)


def _directives(file: Path) -> Iterator[tuple[str, str, Branch, str]]:
    """Yield each one's word, its other text, its place, and the code that follows it."""
    source = read_source(file)
    code, line, counted = without_comments(source), 1, 0
    for found in _DIRECTIVE.finditer(code):
        line, counted = line + source.count("\n", counted, found.start()), found.start()
        word, rest = found[1], " ".join(found[2].replace("\\\n", " ").split())
        if word == "include":  # Its name has been blanked, as a string.
            rest = "".join(source[found.start(2) : found.end(2)].split()[:1])
        branch = Branch(file, line, f"#{word} {rest}".rstrip())
        yield word, rest, branch, code[found.end() : found.end() + 400].lstrip()


def _matters(word: str, rest: str, body: str) -> bool:
    """False for a branch that is switched off, refuses the build, or only gives a default."""
    if re.match(r"#\s*error\b", body) or (word, rest) == ("if", "0"):
        return False
    default = re.match(r"#\s*define\s+(\w+).*\s*#\s*endif", body)
    return not (default and default[1] in rest.replace("(", " ").replace(")", " ").split())


def _either(first: bool | None, second: bool | None) -> bool | None:
    return first or second or (None if None in (first, second) else False)


def _value(part: ast.AST) -> int | None:
    """None if it cannot be told. `~` stands for C's `!`, since it binds as tightly."""
    match part:
        case ast.Constant(int(number)):
            return number
        case ast.UnaryOp(ast.Invert(), operand):
            return None if (value := _value(operand)) is None else not value
        case ast.BoolOp(kind, operands):
            decides = isinstance(kind, ast.Or)
            truths = [None if value is None else bool(value) for value in map(_value, operands)]
            return decides if decides in truths else None if None in truths else not decides
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            pair, function = (_value(left), _value(right)), _OPERATORS.get(type(sign))
            return function(*pair) if function and None not in pair else None
    return None
