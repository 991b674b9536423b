"""Passes each data set to a format's writer, and keeps account of what it could not take."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from tvcore.cli.commands import import_extra
from tvcore.errors import UserError
from tvcore.formats.folders import FORMAT, INDEX, outputs
from tvcore.model.case import Case
from tvcore.model.declared import LEFT_OPEN, data_under, is_left_open
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Entry, read_cases
from tvcore.userfiles.declarations import how_to_build, lacks_bounds, refuse_misspelt
from tvgen.export.destination import replacing
from tvgen.export.writer import Scope, Writer, write_json

FORMATS = ("npy", "c", "tosa", "onnx")
VERSION = 1


@dataclass
class Account:
    """The tests that an export wrote and left out. A test is a data set, or an invalid node."""

    written: list[dict[str, Any]] = field(default_factory=list)
    left_out: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    losses: list[str] = field(default_factory=list)

    def reasons(self) -> Iterator[str]:
        """Yield the reasons why tests were left out, the most common first."""
        for reason, tests in sorted(self.left_out.items(), key=lambda item: -len(item[1])):
            yield f"{len(tests):>8,}  {reason}"


def export(
    suite: Suite,
    selection: Sequence[Entry],
    format: str,
    folder: Path,
    advance: Callable[[int], None],
    scope: Scope,
    declarations: tuple[str, ...],
) -> Account:
    refuse_misspelt(suite, declarations)
    if lacking := [entry for entry in selection if lacks_bounds(suite, entry, declarations)]:
        raise UserError(how_to_build(suite, lacking, declarations))
    module = import_extra(f"tvgen.export.as_{format}", format, f"the format {format}")
    writer_class: type[Writer] = module.Format
    account, weakened = Account(losses=list(writer_class.losses)), 0
    with replacing(folder) as root:
        writer = writer_class(root, scope)
        for case in read_cases(suite, sorted(selection, key=lambda entry: entry.op)):
            weakened += _export_case(
                writer, _declared(writer, case, declarations, account), account
            )
            advance(1)
        if not account.written:
            problem = f"the format {format} can express none of these cases; choose other ones"
            raise UserError("\n".join([problem, *account.reasons()]))
        if weakened and not writer_class.keeps_variance:
            account.losses.append(f"TOSA's limits on variance and bias (tests: {weakened:,})")
        writer.finish()
        write_json(root / INDEX, _index(suite, format, declarations, account))
    return account


def _declared(writer: Writer, case: Case, declarations: tuple[str, ...], account: Account) -> Case:
    """The case with its declared bounds, less the data sets for which the format has none."""
    kept = []
    for data in case.data:
        declared, reason = data_under(declarations, case, data), ""
        if not writer.is_judged_later and is_left_open(declarations, case, data):
            reason = LEFT_OPEN
        elif not writer.keeps_precision and declared is not data:
            reason = "the format's runner cannot be given the bounds of --precision"
        if reason:
            account.left_out.setdefault(reason, []).append({"id": case.id, "data": data.name})
        else:
            kept.append(declared)
    return replace(case, data=tuple(kept))


def _export_case(writer: Writer, case: Case, account: Account) -> int:
    """Export one case, and count the data sets written that have a limit on variance."""

    def attempt(write: Callable[[], str], **names: str) -> bool:
        test = {"id": case.id, **names}
        try:
            account.written.append(test | {"path": write()})
        except NotImplementedError as reason:
            account.left_out.setdefault(str(reason), []).append(test)
            return False
        return True

    if case.rule:
        attempt(partial(writer.write_invalid, case), rule=case.rule)
    done = [
        data for data in case.data if attempt(partial(writer.write, case, data), data=data.name)
    ]
    return sum(any(output.variance is not None for output in outputs(case, data)) for data in done)


def _index(
    suite: Suite, format: str, declarations: Sequence[str], account: Account
) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "as": format,
        "suite": {"digest": suite.digest, "tier": suite.tier, "seed": suite.seed},
        "precision": declarations,
        "not_carried": account.losses,
        "left_out": [
            {"reason": reason, "count": len(tests), "tests": tests}
            for reason, tests in account.left_out.items()
        ],
        "tests": account.written,
    }
