"""What the user names must run: each operator, profile and mode, and each earlier failure.

A shard or a rerun may hold none of the cases that a backend takes. So before a name counts as
unmet, the backend is tried on the cases that such narrowing left out.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tvcheck.config import RunConfig
from tvcheck.loading import backend_folders
from tvcheck.results.earlier import Earlier, Key
from tvcheck.results.outcome import Outcome, Result
from tvcheck.session.narrowed import narrowed
from tvcore.errors import UserError, count, listing
from tvcore.model.case import GRAPH
from tvcore.model.profiles import selects
from tvcore.suite.selection import Entry, Filter, entries, select
from tvcore.userfiles.finds import found_folders, unbuilt_specs
from tvcore.userfiles.spec_sources import FOUND, own_specs

ACCEPT = "to accept that, write the report once without --baseline"
_MOST_NAMED = 6

# Whether the backend takes any of these cases, which are not part of the run.
Probe = Callable[[Sequence[Entry]], bool]


def has_run(config: RunConfig, result: Result) -> bool:
    """Whether a result shows that the backend took its case. Shape inference alone does not."""
    counts = result.mode != "validate" or config.modes == ("validate",)
    return counts and not result.outcome.declined


def unmet(config: RunConfig, results: Sequence[Result], takes_any: Probe) -> dict[str, str]:
    """The names under which nothing ran, each with the reason."""
    ran = {result.entry.address: result.entry for result in results if has_run(config, result)}
    found = {}
    for op in config.selection.ops:
        if not any(entry.belongs_to(op) for entry in ran.values()):
            found[f"--op {op}"] = _why_no_operator(config, op, results, takes_any)
    named = {"--profile": config.selection.profiles, "--require": config.excuses.require}
    for option, chosen in named.items():
        for profile in chosen:
            if not any(_needs(chosen, profile, entry) for entry in ran.values()):
                reason = _why_no_profile(config, chosen, profile, results, takes_any)
                found[f"{option} {profile}"] = reason
    # One shard or a rerun may hold only the kernels that do not promise a mode.
    if ran and not config.rerun_failed and config.selection.shard == (1, 1):
        for mode in config.modes:
            outcomes = [result.outcome for result in results if result.mode == mode]
            if outcomes and all(outcome.declined for outcome in outcomes):
                found[f"--mode {mode}"] = _takes_none(outcomes)
    if (earlier := config.rerun_failed) and earlier.digest != config.suite.digest:
        found[f"--rerun-failed {earlier.path}"] = _why_gone(config, earlier.failures)
    if baseline := config.baseline:
        # A run that failed must not come to pass because its failing cases have left the suite.
        missed = baseline.unexcused - {(result.entry.id, result.mode) for result in results}
        due = {key for key in missed if _is_selected(config, key[0])}
        if reason := (due and _why_gone(config, due)) or _why_dropped(config, baseline):
            found[f"--baseline {baseline.path}"] = f"{reason}, or, {ACCEPT}"
    # Neither of these asks for whole operators.
    if not config.selection.text and not config.rerun_failed:
        found[FOUND.name] = _why_unbuilt(config, {entry.op for entry in ran.values()})
    return {name: f"{name}: {reason}" for name, reason in found.items() if reason}


def passes_gone(config: RunConfig) -> int:
    """Count the cases that passed in every mode of the baseline, and that this suite lacks."""
    if not (baseline := config.baseline) or baseline.digest == config.suite.digest:
        return 0
    passed = {id for (id, _), status in baseline.statuses.items() if status == "pass"}
    passed -= {id for id, _ in baseline.failures}
    return len(passed - {entry.id for entry in sound_entries(config)})


def _is_selected(config: RunConfig, id: str) -> bool:
    ops = config.selection.ops
    return config.selection.text in id and (not ops or id.split("/")[0] in ops)


def _why_dropped(config: RunConfig, baseline: Earlier) -> str:
    """Say which operator, type or case passed in the baseline, and has left the suite.

    A suite that is built for a backend loses what the backend no longer takes.
    """
    suite = config.suite
    passed = {
        tuple(id.split("/")[:2])
        for (id, mode), status in baseline.statuses.items()
        if status == "pass" and mode != "validate" and _is_selected(config, id)
    }
    gone = {op for op, *_ in passed} - {part.op for part in suite.parts}
    if not gone and suite.takes and suite.tier == baseline.tier:
        present = {tuple(entry.id.split("/")[:2]) for entry in sound_entries(config)}
        gone = {" on ".join(pair) for pair in passed - present if pair[0] != GRAPH}
    if not gone:
        if not (lost := [id for id in narrowed(config, baseline) if _is_selected(config, id)]):
            return ""
        cases = f"{count(len(lost), 'case')} that passed there, such as {min(lost)}"
        return f"a kernel now takes less, and the suite has lost {cases}; widen its `when` again"
    names = listing(sorted(gone), _MOST_NAMED)
    return f"{names} passed there, and this suite has no such case; bring it back, give --op"


def _why_unbuilt(config: RunConfig, ops: Collection[str]) -> str:
    """Say that the suite lacks cases of `ops` on which a backend is known to have failed."""
    suite = config.suite
    if config.suite_words:  # It has just been built with them.
        return ""
    near = *backend_folders(config.backend), suite.folder, *map(Path, own_specs(suite, ())[0])
    if not (finds := list(unbuilt_specs(suite, found_folders(near), ops))):
        return ""
    how = f"--build {suite.folder}" if suite.backend_specs else f"{finds[0].parent} among its specs"
    lacks = f"{suite.folder} lacks {count(len(finds), 'find')}, such as {finds[0]}"
    return f"{lacks}; build it again with {how}"


def _why_gone(config: RunConfig, failures: Iterable[Key]) -> str:
    """Say that the suite lacks some earlier failures' cases. Empty if it has them all."""
    gone = {id for id, _ in failures} - {entry.id for entry in sound_entries(config)}
    if not gone:
        return ""
    reason = f"this suite lacks {len(gone):,} of its failing cases, such as {min(gone)}"
    return f"{reason}; use the suite that it ran on"


def _why_no_operator(config: RunConfig, op: str, results: Sequence[Result], probe: Probe) -> str:
    """Why nothing ran under an operator. Empty if only narrowing kept it from running."""
    # A settings file names the operators for every run, and -k is then narrowing too.
    wanted = replace(config.selection, shard=(1, 1))
    wanted = wanted if "ops" in config.typed else Filter(wanted.ops)
    cases = [entry for entry in select(config.suite, wanted) if entry.belongs_to(op)]
    if not cases:
        others = " and ".join(replace(wanted, ops=()).words)
        return f"nothing ran, since {others or 'the suite'} leaves it no case"
    if "ops" in config.typed and config.modes and not config.rerun_failed:
        cases = [entry for entry in cases if set(entry.modes) & set(config.modes)]
        if not cases:
            return f"nothing ran, since --mode {','.join(config.modes)} applies to no case of it"
    return _why_declined(config, cases, results, probe)


def _why_no_profile(
    config: RunConfig, chosen: Sequence[str], profile: str, results: Sequence[Result], probe: Probe
) -> str:
    """Why nothing ran under a profile. Empty if only narrowing kept it from running."""
    near = [
        entry for entry in sound_entries(config) if any(profile in names for names in entry.profile)
    ]
    if cases := [entry for entry in near if _needs(chosen, profile, entry)]:
        # A settings file requires a profile of every run, and a typed --profile is then narrowing.
        is_narrowing = "profiles" in config.typed and "require" not in config.typed
        wanted = () if is_narrowing else config.selection.profiles
        if not (cases := [entry for entry in cases if selects(wanted, entry.profile)]):
            given = ",".join(wanted)
            return f"nothing ran, since --profile {given} leaves it no case; name it there too"
        return _why_declined(config, cases, results, probe)
    if not near:
        return "nothing ran, since the suite has no case of it; build its operators too"
    lacking = min(
        (set(names) for entry in near for names in entry.profile if profile in names), key=len
    )
    lacking -= set(chosen)
    return f"nothing ran, since its cases need {','.join(sorted(lacking))} as well; name both"


def _why_declined(
    config: RunConfig, cases: Sequence[Entry], results: Sequence[Result], probe: Probe
) -> str:
    addresses = {entry.address for entry in cases}
    declined = {
        result.entry.address: result.outcome
        for result in results
        if result.entry.address in addresses and result.outcome.declined
    }
    untried = [entry for entry in cases if entry.valid and entry.address not in declined]
    if untried and probe(untried):
        return ""
    return _takes_none(declined.values())


def _takes_none(declined: Iterable[Outcome]) -> str:
    words = next((outcome.message for outcome in declined if outcome.message), "")
    quoted = f" ({words.splitlines()[-1]})" if words else ""
    return f"nothing ran, since the backend takes none of its cases{quoted}"


def _needs(chosen: Sequence[str], profile: str, entry: Entry) -> bool:
    """Whether the chosen profiles select the case, and this one is part of the reason."""
    return any(profile in names and set(chosen).issuperset(names) for names in entry.profile)


def sound_entries(config: RunConfig, ops: Collection[str] | None = None) -> Iterator[Entry]:
    """Yield the cases of the whole suite, or of its `ops`, whatever the run selects."""
    for number, part in enumerate(config.suite.parts):
        found: Iterable[Entry] = ()
        with suppress(UserError, OSError):  # Only the selected parts must be sound.
            found = list(entries(config.suite, number)) if ops is None or part.op in ops else ()
        yield from found
