"""Defaults for the options, from tvcheck.toml or pyproject.toml in the current folder."""

import hashlib
import re
import tomllib
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click

from tvcore.errors import UserError, unknown
from tvcore.userfiles.document import Place, read_text, remedy_for_pasted

_OWN, _PROJECT = Path("tvcheck.toml"), Path("pyproject.toml")
_INI_FILES = Path("setup.cfg"), Path("tox.ini")
_INI_SECTION = re.compile(rb"^\[(tool[:.])?tvcheck\]", re.MULTILINE)
_REPORT_KEY = re.compile(r"""^\s*(json|junit|html)\s*=\s*["']([^"'\n\0]+)""", re.MULTILINE)
_YAML_OR_JSON_KEY = re.compile(r"""([\w-]+)["']?[ \t]*:""")
_KEYS_OF_OTHER_FILES = ("summary", "reason", "steps", "script", "entry", "types", "faults")
# Each is an option's long name, but for the first.
_KEYS = (
    *("suite", "backend", "option", "kernels", "device", "sanitize", "op", "profile", "mode"),
    *("tier", "experiments", "specs"),
    *("jobs", "timeout", "fail-fast", "cluster", "tolerances", "precision", "expect", "require"),
    *("json", "junit", "html", "repro", "baseline"),
)
# Those that decide what runs and how it is judged, and that a merge cannot apply afterwards.
_KEYS_OF_SHARDS = (
    *("backend", "option", "kernels", "sanitize", "op", "profile", "mode"),
    *("tolerances", "precision"),
)


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    text: str
    table: dict[str, Any]

    @property
    def digest(self) -> str:
        """A digest of the settings that a merge's shards must have had. Empty if there are none."""
        given = [(key, self.table[key]) for key in _KEYS_OF_SHARDS if key in self.table]
        return hashlib.sha256(repr(given).encode()).hexdigest() if given else ""

    def values(
        self, context: click.Context, but: Collection[str]
    ) -> tuple[dict[str, Any], tuple[str, ...]]:
        """The values by their options' names, each read as if typed, and the keys passed over."""
        options = {
            name.lstrip("-"): option for option in context.command.params for name in option.opts
        }
        for key in self.table:
            if key not in _KEYS:
                self._place(key).fail(unknown("key", key, _KEYS))
        if {"backend", "kernels"} <= self.table.keys():
            self._place("kernels").fail("kernels is a backend of its own; remove one of the two")
        unused = tuple(key for key in self.table if options[key].name in but)
        values = {
            str(options[key].name): self._value(context, key, options[key])
            for key in self.table
            if key not in unused
        }
        return values, unused

    def _value(self, context: click.Context, key: str, option: click.Parameter) -> Any:
        value = self.table[key]
        listed = value if option.multiple and isinstance(value, list) else [value]
        is_flag = isinstance(option, click.Option) and option.is_flag
        if any(
            isinstance(item, list | dict) or isinstance(item, bool) != is_flag for item in listed
        ):
            wanted = "true or false" if is_flag else "text or a number"
            self._place(key).fail(f"give {key} {wanted}{', or a list of them' * option.multiple}")
        words = [str(item) for item in listed]
        if not all(word.strip() and "\0" not in word for word in words):
            self._place(key).fail(f"{key} has no usable value; give it one, or remove the line")
        try:
            return option.process_value(context, words if option.multiple else words[0])
        except click.BadParameter as error:
            self._place(key).fail(f"{key}: {error.message}")

    def _place(self, key: str) -> Place:
        """Find a key's line by searching the text, since tomllib keeps no positions."""
        heading = re.search(r"^\s*\[tool\.tvcheck\]", self.text, re.MULTILINE)
        pattern = re.compile(rf"""^[ \t]*["'\[]?{re.escape(key)}["']?\s*[=.\]]""", re.MULTILINE)
        found = pattern.search(self.text, heading.end() if heading else 0)
        return Place(self.path, self.text.count("\n", 0, found.start() if found else 0) + 1)


def find_settings_file() -> SettingsFile | None:
    """Read the current folder's settings file. Refuse a second, or one with a wrong name."""
    own = _read(_OWN) if _OWN.exists() else None
    project = _read(_PROJECT) if _mentions_us(_PROJECT) else None
    if own and project and project.table:
        raise UserError(
            f"{_OWN} and [tool.tvcheck] in {_PROJECT} both hold settings; move them into one"
        )
    if not own:
        with suppress(PermissionError):
            for path in filter(Path.is_file, _INI_FILES):
                if _INI_SECTION.search(path.read_bytes()):
                    raise UserError(f"{path}: its tvcheck section is not read; move it to {_OWN}")
            for path in (path for path in Path().iterdir() if _is_misnamed(path)):
                raise UserError(
                    f"{path}: only {_OWN} is read; rename the file, and write it in TOML"
                )
    return own or project


def settings_elsewhere(backend_folders: Iterable[Path]) -> Path | None:
    """A settings file in a folder that holds the current one, or beside the backend."""
    above = (Path(*[".."] * height) for height in range(1, len(Path.cwd().parents) + 1))
    for folder in (*above, *backend_folders):
        with suppress(OSError):
            if (folder / _OWN).is_file():
                return folder / _OWN
            if b"[tool.tvcheck]" in (folder / _PROJECT).read_bytes():
                return folder / _PROJECT
    return None


def named_reports() -> dict[str, Path]:
    """The reports that the settings name, by their keys, even if the file is not valid."""
    found: dict[str, Path] = {}
    for path in (_PROJECT, _OWN):
        with suppress(UserError, OSError):
            text = read_text(path)
            own = text if path == _OWN else text.partition("[tool.tvcheck]")[2].partition("\n[")[0]
            found |= {key: Path(name) for key, name in _REPORT_KEY.findall(own)}
    return found


def _is_misnamed(path: Path) -> bool:
    stem, _, ending = path.name.lower().removesuffix(".txt").rpartition(".")
    if not _is_like_ours(stem):
        return False
    if ending in ("yaml", "yml", "json") and path.is_file():
        # A report, known failures or a pipeline may have such a name too.
        keys = set(_YAML_OR_JSON_KEY.findall(path.read_text("utf-8-sig", "replace")))
        return not keys.isdisjoint(_KEYS) and keys.isdisjoint(_KEYS_OF_OTHER_FILES)
    return ending in ("toml", "ini", "cfg")


def _is_like_ours(name: str) -> bool:
    return bool(get_close_matches(name.lower(), ["tvcheck"], cutoff=0.85))


def _mentions_us(path: Path) -> bool:
    """Whether a project file names tvcheck. If not, its syntax errors are not our concern."""
    return path.is_file() and bool(
        re.search(rb"(?i)tv[-_]?ch|tool\.tvgen", path.read_bytes().replace(b"\0", b""))
    )


def _refuse_misnamed_table(path: Path, text: str, document: dict[str, Any]) -> None:
    tables = {"": document} | {f"{name}.": document.get(name) for name in ("tool", "tools")}
    for prefix, table in tables.items():
        names = (
            [name for name in table if isinstance(table[name], dict)]
            if isinstance(table, dict)
            else []
        )
        for name in names:
            if _is_like_ours(name):
                line = text.count("\n", 0, max(text.find(f"[{prefix}{name}"), 0)) + 1
                Place(path, line).fail(f"[{prefix}{name}] is not read; write [tool.tvcheck]")


def _read(path: Path) -> SettingsFile | None:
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
    other = tools.get("tvgen") if isinstance(tools, dict) else None
    if isinstance(other, dict) and not other.keys().isdisjoint(_KEYS):
        line = text.count("\n", 0, max(text.find("[tool.tvgen"), 0)) + 1
        Place(path, line).fail("[tool.tvgen] is not read; write [tool.tvcheck]")
    if path.name == _PROJECT.name and table is None:
        _refuse_misnamed_table(path, text, document)
    if path.name == _OWN.name and (table is None or len(document) > 1):
        table = document
    if table is not None and not isinstance(table, dict):
        raise UserError(f"{path}: tool.tvcheck is not a table; write [tool.tvcheck] above its keys")
    return None if table is None else SettingsFile(path, text, table)
