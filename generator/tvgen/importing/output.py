"""Writes the specs and the report. A model's text goes only into comments, never into a name."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from tvcore.errors import UserError, count
from tvcore.suite.locking import workplace
from tvgen.importing.model import STAND_INS, Layer, escaped
from tvgen.importing.node_map import LOST, NodeMap
from tvgen.spec.pins import pin_text

REPORT = "report.txt"
_STAGE = ".tvgen-import"
_NODES_NAMED = 3
# Well within what one spec file may hold.
_FILE_CHARACTERS = 200_000


def _entry_text(values: tuple[tuple[str, Any], ...], sources: Mapping[Layer, str]) -> str:
    lines = [
        f"# {layer.op} {layer.name}{f' ({note})' * bool(note)}"
        for layer, note in islice(sources.items(), _NODES_NAMED)
    ]
    if more := Counter(layer.op for layer in islice(sources, _NODES_NAMED, None)):
        lines.append(f"# and {', '.join(f'{count:,} more {op}' for op, count in more.items())}")
    lines.append(f"- {pin_text(values)}")
    return "".join(f"  {line}\n" for line in lines)


def spec_files(found: NodeMap, source: Path) -> dict[str, str]:
    """Return the text of each spec file, by its name."""
    parts: dict[str, list[str]] = defaultdict(lambda: [""])
    for (spec, values), sources in found.cases.items():
        if len(parts[spec][-1]) > _FILE_CHARACTERS:
            parts[spec].append("")
        parts[spec][-1] += _entry_text(values, sources)
    heading = f"# Written by tvgen import, from {escaped(source.name)}.\n"
    return {
        f"{spec}{f'_{k}' * (k > 1)}.yaml": f"{heading}extends: {spec}\ncases:\n{text}"
        for spec, texts in parts.items()
        for k, text in enumerate(texts, 1)
    }


def summary(found: NodeMap, most_reasons: int | None = None) -> Iterator[str]:
    unmapped = sum(map(len, found.unmapped.values()))
    mapped, folded = found.mapped.total(), found.folded.total()
    yield (
        f"of {count(mapped + folded + unmapped, 'node')}: {mapped:,} mapped, "
        f"{folded:,} folded away, {unmapped:,} not mapped"
    )
    for type, number in sorted(found.stand_ins.items()):
        yield f"{type} became {STAND_INS[type]} in {count(number, 'node')}"
    if unmapped:
        yield "not mapped:"
    groups = _sorted_reasons(found)
    for (op, reason), layers in groups[:most_reasons]:
        yield f"{len(layers):>7,}  {op}: {reason}"
    if most_reasons and (rest := groups[most_reasons:]):
        yield f"{sum(len(layers) for _, layers in rest):>7,}  more, listed in {REPORT}"


def _sorted_reasons(found: NodeMap) -> list[tuple[tuple[str, str], list[Layer]]]:
    return sorted(
        found.unmapped.items(), key=lambda item: (item[0][1].startswith(LOST), -len(item[1]))
    )


def report(found: NodeMap, command: str, digest: str) -> str:
    lines = [command, f"the model's SHA-256: {digest}", "", *summary(found)]
    for title, counts in (("mapped", found.mapped), ("folded away", found.folded)):
        lines += ["", f"{title}:"] * bool(counts)
        lines += [f"{count:>7,}  {op}" for op, count in counts.most_common()]
    for (op, reason), layers in _sorted_reasons(found):
        lines += ["", f"{op}: {reason}", *(f"  {layer.name}" for layer in layers)]
    return "".join(f"{line}\n" for line in lines)


def require_empty(folder: Path) -> None:
    """Refuse a folder that holds anything, even an earlier import: specs get edited."""
    is_empty = folder.is_dir() and all(path.name == _STAGE for path in folder.iterdir())
    if folder.exists() and not is_empty:
        raise UserError(
            f"{folder}: this exists, so it is left alone; give -o a new or empty folder"
        )


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    with workplace(folder, _STAGE, "command") as stage:
        for name, text in files.items():
            (stage / name).write_text(text, encoding="utf-8")
        require_empty(folder)  # Files may have come while the model was read.
        for name in files:
            (stage / name).rename(folder / name)
