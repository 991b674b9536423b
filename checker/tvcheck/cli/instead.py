"""Starts the search for what the kernels computed, if the backend is here to be asked."""

import traceback
from collections.abc import Callable, Sequence
from contextlib import closing

from tvcheck.cli.experiments import obstacle
from tvcheck.cli.options import Options
from tvcheck.config import RunConfig
from tvcheck.diagnosis.groups import Group
from tvcheck.results.outcome import Run
from tvcheck.workers.errands import Errands
from tvcore.cli.progress import progress


def with_instead(
    options: Options,
    config: RunConfig,
    run: Run,
    groups: Sequence[Group],
    say: Callable[[str], None],
) -> tuple[Group, ...]:
    """The run is over by now. So whatever ends the search, even Ctrl-C, ends only that."""
    if not groups or obstacle(options, config, run, needs_specs=False):
        return tuple(groups)
    done: list[Group] = []
    try:
        # It loads every formula and mistake, which a passing run has no use for.
        from tvcheck.diagnosis.instead.explain import explained
        from tvcheck.diagnosis.instead.joining import joined

        with (
            closing(Errands(config, run.code)) as errands,
            progress("explaining", len(groups)) as advance,
        ):
            for group in explained(config.suite, groups, errands.ask):
                done.append(group)
                advance(1)
        return joined(done)
    except KeyboardInterrupt:
        pass
    except Exception:
        say(f"the search for what the kernels computed failed:\n{traceback.format_exc()}")
    return (*done, *groups[len(done) :])
