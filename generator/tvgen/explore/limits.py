"""The options that limit a search."""

import re
from collections.abc import Mapping

import click

_SECONDS = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_BYTES = {
    prefix + ending: 1 << bits
    for prefix, bits in (("m", 20), ("g", 30), ("t", 40))
    for ending in ("", "b", "ib")
}


def _amount(given: str, units: Mapping[str, int], examples: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+)", given.strip().lower())
    if not match or match[2] not in units or not float(match[1]):
        raise click.BadParameter(f'give a number and its unit, as in {examples}; found "{given}"')
    return float(match[1]) * units[match[2]]


def duration(_: click.Context, __: click.Parameter, given: str) -> float:
    return _amount(given, _SECONDS, "90s, 10m or 2h")


def memory(_: click.Context, __: click.Parameter, given: str) -> int:
    return int(_amount(given, _BYTES, "500M or 4G"))
