"""The public surface as a list of lines. Run this file to print it for a release's fixtures."""

import json
from importlib import import_module, metadata
from importlib.resources import files

import click

from tvcheck.cli import main as tvcheck
from tvcore.suite.selection import MODES
from tvgen.cli import main as tvgen
from tvgen.language.functions import FUNCTIONS
from tvgen.spec.files import built_in_files
from tvgen.spec.loader import spec_schema
from tvgen.values.patterns import PATTERNS

_MODULES = ("tvcore", "tvcheck", "tvcheck.backends.opencl")


def _keys(schema, path):
    """The path of every key that a JSON Schema names."""
    if isinstance(schema, list):
        for each in schema:
            yield from _keys(each, path)
    elif isinstance(schema, dict):
        for word, inner in schema.items():
            if word in ("properties", "$defs"):
                for name, each in inner.items():
                    yield from [f"{path} {name}"] * (word == "properties")
                    yield from _keys(each, f"{path} {name}")
            else:
                yield from _keys(inner, path)


def surface():
    commands = {"tvcheck": tvcheck, "tvgen": tvgen}
    commands |= {f"tvgen {name}": each for name, each in tvgen.commands.items()}
    for name, command in commands.items():
        options = [each for each in command.params if isinstance(each, click.Option)]
        yield name
        yield from (f"{name} {word}" for each in options for word in each.opts)
    points = metadata.distribution("tvgen").entry_points.select(group="tvcheck.backends")
    yield from (f"backend {name}" for name in points.names)
    yield from (f"mode {name}" for name in MODES)
    yield from _keys(spec_schema(), "spec")
    yield from (f"pattern {name}" for name in PATTERNS)
    yield from (f"function {name}" for name in FUNCTIONS)
    yield from (f"extends {name}" for name in built_in_files() if not name.startswith("_"))
    report = json.loads((files("tvcheck.reports") / "report.schema.json").read_text())
    yield from _keys(report, "report")
    for module in _MODULES:
        yield from (f"python {module}.{name}" for name in import_module(module).__all__)


if __name__ == "__main__":
    print("\n".join(sorted(set(surface()))))
