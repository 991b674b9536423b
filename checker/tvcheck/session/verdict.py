"""Whether a run passes, why not, and what that covers. Every report prints this one answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tvcheck.config import RunConfig
from tvcheck.loading import backend_folders, is_built_in
from tvcheck.results.outcome import NOT_PROMISED, Run
from tvcheck.session.demands import ACCEPT, has_run
from tvcheck.session.unchecked import unchecked
from tvcore.cli.commands import CANNOT_RUN, INTERRUPTED
from tvcore.errors import count
from tvcore.model.declared import LEFT_OPEN
from tvcore.userfiles.finds import newer_specs, outdated_words

Word = Literal["PASS", "FAIL", "INTERRUPTED", "STOPPED"]

_EXIT_STATUSES = {"PASS": 0, "FAIL": 1, "STOPPED": CANNOT_RUN, "INTERRUPTED": INTERRUPTED}
_MOST_NAMED, _MOST_GAPS = 6, 3


@dataclass(frozen=True)
class Scope:
    """What a verdict speaks for."""

    # The operators with a case that the backend took, and how many the suite has.
    ops: tuple[str, ...]
    suite_ops: int
    # The cases that it took, and all the suite's cases of those operators.
    cases: int
    op_cases: int
    # The options that narrowed the run.
    narrowing: tuple[str, ...]
    # The declarations of `--precision`, and the profiles for which they do not count.
    precision: tuple[str, ...] = ()
    undeclared_profiles: tuple[str, ...] = ()
    # The specs that have changed since the suite was built.
    changed_specs: tuple[str, ...] = ()
    # What a user might take to be covered, and is not: parts of the backend, and stated cases.
    unchecked: tuple[str, ...] = ()
    # The backend's name if it is one of ours, and so runs no kernel in the user's files.
    built_in: str = ""

    def __str__(self) -> str:
        text = "covers nothing"
        if self.ops:
            names = ", ".join(self.ops[:_MOST_NAMED]) + ", ..." * (len(self.ops) > _MOST_NAMED)
            text = f"covers {len(self.ops):,} of the suite's {count(self.suite_ops, 'operator')}"
            text += f" ({names}), {self.cases:,} of their {count(self.op_cases, 'case')}"
            text += f", on the built-in backend {self.built_in}" * bool(self.built_in)
        text += f"; only {' '.join(self.narrowing)}" * bool(self.narrowing)
        text += f"; with --precision {','.join(self.precision)}" * bool(self.precision)
        profiles = ",".join(self.undeclared_profiles)
        text += f", but not for {profiles}" * bool(profiles)
        if self.changed_specs:
            text += f"; {outdated_words(self.changed_specs)}"
        if gaps := self.unchecked:
            more = f"; and {len(gaps) - _MOST_GAPS:,} more" * (len(gaps) > _MOST_GAPS)
            text += f"; not checked: {'; '.join(gaps[:_MOST_GAPS])}{more}"
        return text


@dataclass(frozen=True)
class Verdict:
    word: Word
    # How many results failed with no excuse.
    failures: int
    # All else that keeps the run from passing.
    reasons: tuple[str, ...]
    scope: Scope

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUSES[self.word]

    def encode(self) -> dict[str, Any]:
        fields = {"failures": self.failures, "reasons": self.reasons, "scope": vars(self.scope)}
        return {"word": self.word, "exit_status": self.exit_status, **fields}


def decide(config: RunConfig, run: Run, narrowing: Sequence[str] = ()) -> Verdict:
    """Decide a run's verdict. `narrowing` names any selection outside the configuration."""
    failures = sum(result.outcome.is_unexpected for result in run.results)
    reasons = [*run.problems.values(), *_regressions(config, run)]
    word: Word
    if run.error or run.interrupted:
        word = "STOPPED" if run.error else "INTERRUPTED"
        reasons.append(run.error or "the run was interrupted before its end")
    else:
        is_explained = failures or (reasons and not run.results) or run.passes_elsewhere
        reasons += [] if is_explained else _why_empty(config, run)
        word = "FAIL" if failures or reasons else "PASS"
    return Verdict(word, failures, tuple(reasons), _scope(config, run, narrowing))


def _why_empty(config: RunConfig, run: Run) -> Iterator[str]:
    """Yield the reason, if a run with no failure has shown too little to pass."""
    if not any(
        has_run(config, result) and result.outcome.status in ("pass", "fail")
        for result in run.results
    ):
        declined = (
            result.outcome.message
            for result in run.results
            if result.outcome.status == "unsupported"
        )
        if any(result.outcome.unjudged for result in run.results):
            yield f"no result was judged, since {LEFT_OPEN}"
        elif words := next(filter(None, declined), ""):
            yield f"no kernel ran on data; the backend said: {words.splitlines()[0]}"
        elif all(result.mode == "validate" for result in run.results):
            yield "no kernel ran on data; to check shape inference alone, give --mode validate"
        else:
            yield "no kernel ran on data"
    elif not run.counts["pass"]:
        yield "every result is an excused failure, or unsupported"


def _regressions(config: RunConfig, run: Run) -> Iterator[str]:
    # Of one file, the baseline knows more.
    earlier_runs = {
        earlier.path: earlier for earlier in (config.rerun_failed, config.baseline) if earlier
    }
    for path, earlier in earlier_runs.items():
        if lost := earlier.compare(run.results).newly_unsupported:
            yield (
                f"the backend now declines {len(lost):,} of the results that it gave in {path}, "
                f"such as {lost[0].entry.id}, mode {lost[0].mode}"
            ) + f"; {ACCEPT}" * (earlier is config.baseline)
    if not (baseline := config.baseline):
        return
    failed_modes = {mode for _, mode in baseline.unexcused}
    for mode in (mode for mode, reason in run.left_out.items() if reason == NOT_PROMISED):
        if mode in baseline.promised:
            yield f"the backend no longer promises the mode {mode}, as in {baseline.path}; {ACCEPT}"
        elif mode in failed_modes:
            yield f"the mode {mode} failed in {baseline.path}; give it to --mode, or, {ACCEPT}"


def _scope(config: RunConfig, run: Run, narrowing: Sequence[str]) -> Scope:
    taken = {
        result.entry.address: result.entry.op
        for result in run.results
        # An invalid node has no mode but validate.
        if has_run(config, result) or not (result.entry.valid or result.outcome.declined)
    }
    ops = dict.fromkeys(result.entry.op for result in run.results if has_run(config, result))
    words = [*config.selection.words, *narrowing]
    if config.rerun_failed:
        words.append(f"--rerun-failed {config.rerun_failed.path}")
    # A rerun chooses its modes itself.
    if config.modes and run.left_out and (not config.rerun_failed or "modes" in config.typed):
        words.append(f"--mode {','.join(run.modes)}")
    if config.suite.turned_away:
        words.append("and only " * bool(words) + "within the kernels' types and conditions")
    parts = config.suite.parts
    newer = newer_specs(config.suite, backend_folders(config.backend))
    return Scope(
        tuple(ops),
        len({part.op for part in parts}),
        sum(op in ops for op in taken.values()),
        sum(part.cases for part in parts if part.op in ops),
        tuple(words),
        config.excuses.precision,
        config.excuses.require if config.excuses.precision else (),
        newer,
        tuple(unchecked(config, run, ops, newer, is_narrowed=bool(narrowing))),
        config.backend * is_built_in(config.backend),
    )
