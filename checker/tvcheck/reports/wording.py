"""The words for a failure, which the terminal and JUnit share."""

import re

from tvcheck.results import Element, Outcome

# Control characters, and all else that XML 1.0 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """A backend's text, unable to steer a terminal or break a file."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def details(outcome: Outcome) -> list[str]:
    """Where a failure happened, and then what it was."""
    where = [f'data set "{outcome.data}"'] if outcome.data else []
    if outcome.phase != "run":
        where.append(outcome.phase)
    lines = [", ".join(where)]
    if outcome.node:
        lines.append(f"first wrong node: {outcome.node}")
    prefix = "" if outcome.status == "fail" else f"{outcome.status}: "
    lines += f"{prefix}{outcome.message}".splitlines()
    if mismatch := outcome.mismatch:
        lines.append(_element(mismatch.tensor, mismatch.first))
        if mismatch.worst != mismatch.first:
            lines[-1] = f"first {lines[-1]}"
            lines.append(f"worst {_element(mismatch.tensor, mismatch.worst)}")
    return [line for line in lines if line]


def _element(tensor: str, element: Element) -> str:
    accepted = f" ({element.accepted})" if element.accepted else ""
    poison = " (poison: never written)" if element.poison else ""
    values = f"expected {element.expected}{accepted}, got {element.actual}{poison}"
    return f"{tensor}{list(element.index)}: {values}"
