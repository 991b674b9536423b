"""What a user might take a run to cover, and it has not. The verdict's scope names each."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from tvcheck.backends.cpu.registry import OPERATORS
from tvcheck.config import RunConfig
from tvcheck.loading import backend_folders
from tvcheck.results.lines import unreached
from tvcheck.results.outcome import Result, Run
from tvcheck.session.demands import has_run
from tvcore.errors import count, listing
from tvcore.model.case import GRAPH, types_in
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Entry
from tvcore.userfiles.finds import own_shapes, passed_over, without_built_in_cases
from tvcore.userfiles.spec_sources import operator_of, reference_files, specs_in
from tvcore.userfiles.takes import OUTSIDE

_FEW_OPERATORS = 3


def unchecked(
    config: RunConfig, run: Run, ops: Collection[str], newer: Collection[str], is_narrowed: bool
) -> Iterator[str]:
    """`ops` are the operators that ran, and `newer` the specs for which the suite is outdated."""
    # A part of the cases misses lines and types as a matter of course, and so may a failing run.
    is_part = config.selection.text or config.selection.shard != (1, 1) or config.rerun_failed
    has_failed = any(result.outcome.is_unexpected for result in run.results)
    is_whole = not (is_part or is_narrowed or run.not_run or has_failed)
    yield from unreached(run.lines) if is_whole else ()
    yield from run.unchecked
    references = reference_files(config.suite)
    for file in sorted({line.file for line in run.lines if line.has_run}):
        if Path(file).resolve() in references:
            yield f"any code in {file} that the kernel shares with the spec's reference"
    yield from _unused_files(config, ops, newer)
    yield from _idle_tolerances(config, run, is_whole)
    if is_whole and ops:
        yield from _declined_cases(config, run, ops)
        yield from _other_operators(config, run, ops)


def known_operators(suite: Suite) -> set[str]:
    """The names that a file of tolerances or known failures may use without a doubt."""
    return {*OPERATORS, GRAPH, *(part.op for part in suite.parts)}


def _declined_cases(config: RunConfig, run: Run, ops: Collection[str]) -> Iterator[str]:
    """Yield words for what the backend's own code declined of the operators that ran."""
    results = [each for each in run.results if each.entry.op in ops and each.entry.op != GRAPH]
    ran = {each.entry.id: each.entry.op for each in results if has_run(config, each)}
    taken = {(op, types_in(id)) for id, op in ran.items()}
    lost: dict[str, set[str]] = defaultdict(set)
    others: dict[str, None] = {}
    for entry, _, outcome in filter(_is_refusal, results):
        if entry.id in ran or outcome.message.startswith(OUTSIDE):
            continue
        if (entry.op, types_in(entry.id)) in taken:
            others[entry.id] = None
        else:
            lost[entry.op].add(types_in(entry.id))
    for op, labels in list(lost.items())[:1]:
        more = f", and types of {count(len(lost) - 1, 'other operator')}" * (len(lost) > 1)
        yield f"{op} on {', '.join(sorted(labels))}{more}, which the backend declined"
    if others:
        yield f"{listing(list(others), 1)}, which the backend declined"


def _is_refusal(result: Result) -> bool:
    return result.entry.valid and result.outcome.declined and not result.outcome.unjudged


def _unused_files(config: RunConfig, ops: Collection[str], newer: Collection[str]) -> Iterator[str]:
    """Yield what the user has written for the operators that ran, and the run has not used."""
    suite = config.suite
    for path in passed_over(suite, ops, backend_folders(config.backend)):
        yield from [f"{path}, which is not among the suite's specs"] * (path not in newer)
    if bare := list(without_built_in_cases(suite, ops)):
        yield f"the built-in cases of {listing(bare, _FEW_OPERATORS)}, which the suite lacks"
    yield from (f"the case {case}" for case in suite.dropped if case.partition("/")[0] in ops)


def _other_operators(config: RunConfig, run: Run, ops: Collection[str]) -> Iterator[str]:
    """A misspelt or copied name may have kept an operator, or the user's shapes, from running."""
    declined = sorted({each.entry.op for each in filter(_is_refusal, run.results)} - {*ops, GRAPH})
    # A backend that declines more than that plainly has only some operators.
    if 0 < len(declined) <= _FEW_OPERATORS:
        yield f"{listing(declined, _FEW_OPERATORS)}, which the backend declined"
    places = () if config.selection.words else own_shapes(backend_folders(config.backend))
    shapes = {path: operator_of(path) for at in places for path in specs_in(at) or [at]}
    idle = {path: op for path, op in shapes.items() if op and op not in ops}
    for path, op in list(idle.items())[:1]:
        more = f", and {count(len(idle) - 1, 'more such file')}" * (len(idle) > 1)
        yield f"{path}, whose cases are for {'a graph' if op == GRAPH else op}{more}"


def _idle_tolerances(config: RunConfig, run: Run, is_whole: bool) -> Iterator[str]:
    """A tolerance may tighten a bound, so one under a wrong name may let a kernel pass."""
    if not (tolerances := config.excuses.tolerances):
        return
    rules = tolerances.rules.values()
    for op in sorted({rule.op for rule in rules} - known_operators(config.suite)):
        yield f"the tolerance for {op}, which is no operator here"
    typed = [rule for rule in rules if rule.type and rule.op != GRAPH and is_whole]
    ran = [result.entry for result in run.results if has_run(config, result)]
    for rule in typed:
        rows = {types_in(entry.id): entry for entry in ran if entry.op == rule.op}
        if rows and not any(rule.type in _output_types(config.suite, e) for e in rows.values()):
            yield f"the tolerance for {rule.op} on {rule.type}, since no result has that type"


def _output_types(suite: Suite, entry: Entry) -> set[str]:
    part, index = entry.address
    node = suite.read(suite.parts[part]).case(index, with_data=False).subject
    return {output.type for output in node.outputs}
