"""Writes the specs and the report. A model's text goes only into comments, never into a name."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from tvcore.errors import UserError, count
from tvcore.suite.locking import workplace
from tvgen.importing.model import STAND_INS, Layer, shown
from tvgen.importing.survey import LOST, Survey

REPORT = "report.txt"
_STAGE = ".tvgen-import"
_NODES_NAMED = 3
# Well within what one spec file may hold.
_FILE_CHARACTERS = 200_000


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_text, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _entry(values: tuple[tuple[str, Any], ...], sources: Mapping[Layer, str]) -> str:
    lines = [
        f"# {layer.op} {layer.name}{f' ({note})' * bool(note)}"
        for layer, note in islice(sources.items(), _NODES_NAMED)
    ]
    if more := Counter(layer.op for layer in islice(sources, _NODES_NAMED, None)):
        lines.append(f"# and {', '.join(f'{count:,} more {op}' for op, count in more.items())}")
    lines.append(f"- {{{', '.join(f'{name}: {_text(value)}' for name, value in values)}}}")
    return "".join(f"  {line}\n" for line in lines)


def specs(found: Survey, source: Path) -> dict[str, str]:
    """The text of each file, by its name."""
    parts: dict[str, list[str]] = defaultdict(lambda: [""])
    for (spec, values), sources in found.cases.items():
        if len(parts[spec][-1]) > _FILE_CHARACTERS:
            parts[spec].append("")
        parts[spec][-1] += _entry(values, sources)
    heading = f"# Written by tvgen import, from {shown(source.name)}.\n"
    return {
        f"{spec}{f'_{k}' * (k > 1)}.yaml": f"{heading}extends: {spec}\ncases:\n{text}"
        for spec, texts in parts.items()
        for k, text in enumerate(texts, 1)
    }


def summary(found: Survey, most_reasons: int | None = None) -> Iterator[str]:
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
    groups = _causes_first(found)
    for (op, reason), layers in groups[:most_reasons]:
        yield f"{len(layers):>7,}  {op}: {reason}"
    if most_reasons and (rest := groups[most_reasons:]):
        yield f"{sum(len(layers) for _, layers in rest):>7,}  more, listed in {REPORT}"


def _causes_first(found: Survey) -> list[tuple[tuple[str, str], list[Layer]]]:
    return sorted(
        found.unmapped.items(), key=lambda item: (item[0][1].startswith(LOST), -len(item[1]))
    )


def report(found: Survey, command: str, digest: str) -> str:
    lines = [command, f"the model's SHA-256: {digest}", "", *summary(found)]
    for title, counts in (("mapped", found.mapped), ("folded away", found.folded)):
        lines += ["", f"{title}:"] * bool(counts)
        lines += [f"{count:>7,}  {op}" for op, count in counts.most_common()]
    for (op, reason), layers in _causes_first(found):
        lines += ["", f"{op}: {reason}", *(f"  {layer.name}" for layer in layers)]
    return "".join(f"{line}\n" for line in lines)


def refuse_taken(folder: Path) -> None:
    """Specs are there to be edited, so not even an earlier import is replaced."""
    if folder.exists() and not (
        folder.is_dir() and all(each.name == _STAGE for each in folder.iterdir())
    ):
        raise UserError(
            f"{folder}: this exists, so it is left alone; give -o a new or empty folder"
        )


def publish(folder: Path, files: Mapping[str, str]) -> None:
    with workplace(folder, _STAGE, "command") as stage:
        for name, text in files.items():
            (stage / name).write_text(text, encoding="utf-8")
        refuse_taken(folder)  # Files may have come while the model was read.
        for name in files:
            (stage / name).rename(folder / name)
