"""Defaults for the options, from tvcheck.toml or pyproject.toml in the current folder."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from tvcore.document import Place, read_text, remedy_for_pasted
from tvcore.errors import UserError, unknown

_OWN, _PROJECT = Path("tvcheck.toml"), Path("pyproject.toml")
# Each is an option's long name, but for the first.
_KEYS = (
    *("suite", "backend", "option", "kernels", "device", "sanitize", "op", "profile", "mode"),
    *("jobs", "timeout", "fail-fast", "cluster", "tolerances", "expect", "require"),
    *("json", "junit", "html", "repro", "baseline"),
)


@dataclass(frozen=True)
class Config:
    path: Path
    text: str
    table: dict[str, Any]

    def values(self, context: click.Context, but: Collection[str]) -> dict[str, Any]:
        """By the option's name in the code. Each is read as if it had been typed."""
        options = {name.lstrip("-"): each for each in context.command.params for name in each.opts}
        for key in self.table:
            if key not in _KEYS:
                self._place(key).fail(unknown("key", key, _KEYS))
        if {"backend", "kernels"} <= self.table.keys():
            self._place("kernels").fail("kernels is a backend of its own; remove one of the two")
        return {
            str(options[key].name): self._value(context, key, options[key])
            for key in self.table
            if options[key].name not in but
        }

    def _value(self, context: click.Context, key: str, option: click.Parameter) -> Any:
        value = self.table[key]
        listed = value if option.multiple and isinstance(value, list) else [value]
        is_flag = isinstance(option, click.Option) and option.is_flag
        if any(isinstance(e, list | dict) or isinstance(e, bool) != is_flag for e in listed):
            wanted = "true or false" if is_flag else "text or a number"
            self._place(key).fail(f"give {key} {wanted}{', or a list of them' * option.multiple}")
        words = [str(each) for each in listed]
        if not all(word.strip() and "\0" not in word for word in words):
            self._place(key).fail(f"{key} has no usable value; give it one, or remove the line")
        try:
            return option.process_value(context, words if option.multiple else words[0])
        except click.BadParameter as error:
            self._place(key).fail(f"{key}: {error.message}")

    def _place(self, key: str) -> Place:
        """tomllib keeps no places, so look for the key after the table's heading."""
        heading = re.search(r"^\s*\[tool\.tvcheck\]", self.text, re.MULTILINE)
        pattern = re.compile(rf"""^[ \t]*["'\[]?{re.escape(key)}["']?\s*[=.\]]""", re.MULTILINE)
        found = pattern.search(self.text, heading.end() if heading else 0)
        return Place(self.path, self.text.count("\n", 0, found.start() if found else 0) + 1)


def find_config() -> Config | None:
    if _OWN.exists():
        return _read(_OWN)
    # A fault in a file that never mentions us is not ours to complain of.
    if _PROJECT.is_file() and b"tvcheck" in _PROJECT.read_bytes().replace(b"\0", b""):
        return _read(_PROJECT)
    return None


def _read(path: Path) -> Config | None:
    text = read_text(path)
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        remedy = remedy_for_pasted(text) or (
            """write lines such as backend = "cpu", """
            "and put 'single quotes' round text with a backslash"
        )
        raise UserError(f"{path}: not valid TOML: {error}; {remedy}") from None
    tools = document.get("tool")
    table = tools.get("tvcheck") if isinstance(tools, dict) else None
    if path == _OWN and (table is None or len(document) > 1):
        table = document
    if table is not None and not isinstance(table, dict):
        raise UserError(f"{path}: tool.tvcheck is not a table; write [tool.tvcheck] above its keys")
    return None if table is None else Config(path, text, table)
