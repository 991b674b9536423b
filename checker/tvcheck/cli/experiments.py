"""Decides whether a run's conditions can be tested, and starts the processes that test them."""

import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing

from tvcheck.cli.options import Options
from tvcheck.config import RunConfig
from tvcheck.diagnosis.experiments.causes import inferred, obstacle_to, tested_groups
from tvcheck.diagnosis.experiments.generator import Generator
from tvcheck.diagnosis.experiments.record import A_CAUSE
from tvcheck.diagnosis.experiments.runners import InWorker
from tvcheck.diagnosis.groups import Group
from tvcheck.results.outcome import Run
from tvcore.cli.progress import progress
from tvcore.errors import UserError


def with_experiments(
    options: Options,
    config: RunConfig,
    run: Run,
    groups: Sequence[Group],
    say: Callable[[str], None],
) -> tuple[Group, ...]:
    """The run is over by now. So whatever ends the experiments, even Ctrl-C, ends only them."""
    tested: list[Group] = []
    why = obstacle(options, config, run)
    try:
        if not why and not all(map(obstacle_to, groups)):
            with ExitStack() as stack:
                advance = stack.enter_context(progress("experimenting", len(groups)))
                # This command has built such a suite, and has run its specs to do so.
                is_trusted = bool(config.suite_words)
                precisions = config.excuses.precision
                generator = Generator(config.suite, precisions, options.specs, is_trusted)
                stack.enter_context(closing(generator))
                runner = stack.enter_context(closing(InWorker(config)))
                generator.name_specs(runner.specs)
                for group in tested_groups(groups, generator, runner, _count(options)):
                    tested.append(group)
                    advance(1)
    except KeyboardInterrupt:
        why = "the experiments were interrupted"
    except (UserError, OSError) as error:
        why = f"the experiments could not go on: {str(error).partition(chr(10))[0]}"
    except Exception:
        why = "the experiments failed"
        say(f"{why}, so conditions are only inferred:\n{traceback.format_exc()}")
    return (*tested, *(inferred(g, why or obstacle_to(g)) for g in groups[len(tested) :]))


def _count(options: Options) -> int:
    return A_CAUSE if options.experiments is None else options.experiments


def obstacle(options: Options, config: RunConfig, run: Run, needs_specs: bool = True) -> str:
    """Say why the backend is not to be called again after the run, if it is not."""
    # Whoever pastes a report's command is debugging, and expects no calls but that case's.
    is_one_case = {result.entry.id for result in run.results} == {options.text}
    is_rerun = is_one_case and len(options.modes) == 1 and "experiments" not in options.typed
    reasons = {
        "--experiments is 0": not _count(options),
        "--merge runs no backend": options.merge,
        "--results runs no backend": options.results,
        "the backend is on a cluster; run a case here to test it": config.cluster,
        "the run did not finish": run.interrupted or run.error,
        "the suite names no specs": needs_specs and not config.suite.specs,
        f"a rerun makes no experiments; add --experiments {A_CAUSE}": is_rerun,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")
