"""Seeded changes to text and to JSON. TVGEN_FUZZ=50 makes each fuzz test fifty times as long."""

import os
import re
from random import Random

_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_ODD_JSON = [None, True, -1, 0, 2**70, 1.5, "", "../x", "t0", "int8", [], [[]], [-1], {}, {"a": 1}]


def rounds(count):
    """A generator of random numbers for each round, so that a round can be run alone."""
    return map(Random, range(count * int(os.environ.get("TVGEN_FUZZ", "1"))))


def garbled(rng, text, words):
    """With a token or two replaced, dropped or doubled, or a line moved."""
    for _ in range(rng.choice([1, 1, 2])):
        if rng.random() < 0.15:
            lines = text.splitlines(keepends=True)
            lines.insert(rng.randrange(len(lines)), lines.pop(rng.randrange(len(lines))))
            text = "".join(lines)
            continue
        tokens = _TOKEN.findall(text)
        at = rng.choice([at for at, token in enumerate(tokens) if token.strip()])
        tokens[at] = rng.choice([rng.choice(words)] * 3 + [rng.choice(tokens), "", tokens[at] * 2])
        text = "".join(tokens)
    return text


def mistaken(rng, text, values):
    """With a number or a list replaced, or a line left out, so that it mostly still parses."""
    pattern = rng.choice([r"(?<![\w.])\d+", r"\[[^][]*\]", r"(?<=: )[^,{}\n[]+", r"(?m)^ .*\n"])
    if not (found := list(re.finditer(pattern, text))):
        return text
    start, end = rng.choice(found).span()
    return text[:start] + ("" if text[end - 1] == "\n" else rng.choice(values)) + text[end:]


def formula(rng, atoms, forms, depth=3):
    """An expression that parses: `forms` have {} for their parts."""
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(atoms)
    form = rng.choice(forms)
    return form.format(*(formula(rng, atoms, forms, depth - 1) for _ in range(form.count("{}"))))


def spoil(rng, value):
    """Replace or remove one thing somewhere in a JSON value."""
    holder, key = rng.choice(list(_places(value)))
    if rng.random() < 0.25:
        del holder[key]
    else:
        holder[key] = rng.choice(_ODD_JSON)


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
