"""One backend on one case. A graph runs whole if the backend takes it, or else node by node."""

from collections.abc import Collection
from dataclasses import replace

from tvcheck.harness import modes
from tvcheck.harness.dumps import Dump
from tvcheck.harness.setup import Harness
from tvcheck.harness.step_runner import CaseState, Spot, StepRunner
from tvcheck.results.outcome import PASS, Outcome
from tvcore import Graph
from tvcore.model.case import Case


class Trial:
    """Runs one case in one mode after another."""

    def __init__(self, harness: Harness, case: Case) -> None:
        self.harness, self.case, self._state = harness, case, CaseState(case)

    def run(self, mode: str, skipped: Collection[Spot] = ()) -> Outcome:
        """Run the case in a mode that applies to it, without the steps at the `skipped` spots."""
        harness, case = self.harness, self.case
        dump = Dump(harness.dump, case, mode) if harness.dump else None
        runner = StepRunner(harness, self._state, mode, dump, skipped)
        is_graph = isinstance(case.subject, Graph)
        steps = modes.steps(case, mode, harness.backend.layouts.storage, harness.is_default_run)
        if not runner.follow(steps) and is_graph and not runner.failures:
            runner = StepRunner(harness, self._state, mode, dump, skipped)
            runner.follow(modes.node_by_node(case, mode))
        elif is_graph and (runner.failures or dump):
            self._trace(runner, mode, dump)
        outcome = harness.excuses.conclude(case, mode, runner.outcomes)
        return replace(outcome, shape_values=dump.shape_values) if dump else outcome

    def _trace(self, whole: StepRunner, mode: str, dump: Dump | None) -> None:
        """Run a graph node by node too: to name the node to blame, and to dump what is inside."""
        blamed = min(whole.failures, key=lambda failure: bool(failure.excuse), default=None)
        if dump:
            dump.keep()
        quiet = replace(self.harness, diagnose=False, notify=lambda _: None)
        nodes = StepRunner(quiet, CaseState(self.case), mode, dump)
        is_taken = nodes.follow(modes.node_by_node(self.case, "plain", (blamed or PASS).data))
        if not blamed:
            return
        node = ""
        note = "node by node, the graph passes" if is_taken else "it cannot be run node by node"
        if nodes.failures:
            node, note = nodes.failures[0].node, f"node by node: {nodes.failures[0].message}"
        traced = replace(blamed, message=f"{blamed.message}; {note}", node=node)
        whole.outcomes[whole.outcomes.index(blamed)] = traced
