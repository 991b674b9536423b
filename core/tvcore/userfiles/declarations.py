"""Whether a suite can serve the declarations of `--precision`, and how to build one that does."""

import json
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from tvcore.errors import UserError, count, unknown
from tvcore.model.case import GRAPH
from tvcore.model.precision import FINITE, name_of, op_of
from tvcore.suite.reader import MANIFEST, Suite
from tvcore.suite.selection import Entry, entries
from tvcore.userfiles.spec_sources import built_in_folder, own_specs, specs_in


def misspelt(suite: Suite, declarations: Iterable[str]) -> Iterator[str]:
    """Yield a complaint for each operator that is neither in the suite nor built in."""
    if named := [declaration for declaration in declarations if op_of(declaration)]:
        known = _operators(suite) | {path.stem for path in specs_in(built_in_folder())}
        for declaration in named:
            if op_of(declaration) not in known:
                yield f"{declaration}: {unknown('operator', op_of(declaration), known)}"


def refuse_misspelt(suite: Suite, declarations: Iterable[str]) -> None:
    for complaint in misspelt(suite, declarations):
        raise UserError(f"--precision {complaint}")


def lacks_bounds(suite: Suite, entry: Entry, declarations: Collection[str]) -> bool:
    """Say whether a case was built without the bounds that the declarations need."""
    if suite.version > 1:
        return not entry.is_built_for(declarations)
    # Such a suite does not say which names bear on a case, so any may.
    ops = "", entry.op, *entry.ops
    return entry.valid and any(op_of(word) in ops for word in _stored(declarations))


def how_to_build(suite: Suite, lacking: Sequence[Entry], declarations: Collection[str]) -> str:
    """Word the error for cases that lack their bounds, with the command that adds them."""
    ops = {"", *_operators(suite)}
    wanted = [word for word in _stored(declarations) if op_of(word) in ops]
    example = min(lacking, key=lambda entry: entry.elements)
    return (
        f"{suite.folder}: the suite has no bounds for --precision {','.join(wanted)} in "
        f"{count(len(lacking), 'case')}, such as {example.id}; build them with: "
        + shlex.join(["tvgen", "build", *_build_arguments(suite, wanted)])
    )


def _stored(declarations: Iterable[str]) -> list[str]:
    return [word for word in declarations if name_of(word) != FINITE]


def _operators(suite: Suite) -> set[str]:
    """The operators of the suite's cases, and those in its graphs."""
    found = {part.op for part in suite.parts}
    for number, part in enumerate(suite.parts):
        with suppress(UserError, OSError):  # Only the selected parts must be sound.
            for entry in entries(suite, number) if part.op == GRAPH else ():
                found.update(entry.ops)
    return found - {GRAPH}


def _build_arguments(suite: Suite, declarations: Iterable[str]) -> list[str]:
    """The arguments that give the same cases again, and keep the bounds that they have."""
    manifest = json.loads((suite.folder / MANIFEST).read_bytes())
    built = {spec["name"] for spec in manifest.get("specs", ())}
    paths, offered = own_specs(suite, built)
    if not paths or built - offered:
        paths = [str(built_in_folder())] * bool(paths) + paths
        offered |= {path.stem for path in specs_in(built_in_folder())}
    is_whole = built >= offered
    lists = {
        "--tile": suite.tiles,
        "--op": () if is_whole else dict.fromkeys(part.op for part in suite.parts),
        "--profile": manifest.get("profiles", ()),
        "--precision": sorted({*manifest.get("precisions", ()), *declarations}),
    }
    words = [*paths, "--tier", suite.tier, "--seed", str(suite.seed)]
    for option, values in lists.items():
        words += [option, ",".join(map(str, values))] if values else []
    return [*words, "-o", str(suite.folder)]
