"""The ways of running a case."""

import operator
from dataclasses import replace
from itertools import islice
from typing import Any

from tvcheck import graphs
from tvcheck.results import Outcome, OutcomeError
from tvcheck.threads import THREADS, invoke_together
from tvcheck.trial import Trial
from tvcore import Graph, Node
from tvcore.types import Shape

_ROUNDS = 3


def run_mode(trial: Trial, mode: str) -> Outcome:
    """Run the trial's case in a mode that applies to it."""
    subject = trial.case.subject
    if isinstance(subject, Graph):
        return trial.conduct(mode, lambda _: graphs.run(trial, subject, again=mode == "repeat"))
    return trial.conduct(mode, lambda _: _MODES[mode](trial, subject))


def _plain(trial: Trial, node: Node) -> None:
    kernel = trial.prepare(node)
    for data, kind in trial.schedule():
        trial.run(kernel, trial.call(node), data, kind)


def _repeat(trial: Trial, node: Node) -> None:
    source = trial.bench.partners
    siblings = source.of_same_operator(trial.case, node) if source else iter(())
    strangers = source.of_other_operators(node.op) if source else iter(())
    partners = list(islice(siblings, 1))
    kernel = trial.prepare(node)
    partners += [*islice(siblings, 1), *islice(strangers, 1)]

    runs = trial.schedule()[: len(trial.case.data)]
    # Earlier buffers are kept, so that fresh ones have other addresses.
    calls = [trial.call(node) for _ in runs]
    for turn, (call, (data, kind)) in enumerate(zip(calls, reversed(runs), strict=True)):
        trial.run(kernel, call, data, kind, "run in fresh buffers, between other nodes")
        for partner in partners[turn - 1 : turn] if turn else partners:
            partner()
        if source and not turn:  # A node's first call may set state that all nodes share.
            next(source.of_same_operator(trial.case, node), None)
    # No partner runs here, since it would clear a cache of the last call.
    for data, kind in [*runs[1:], runs[0], runs[0]]:
        trial.run(kernel, calls[-1], data, kind, "run again at the same addresses")


def _concurrent(trial: Trial, node: Node) -> None:
    kernel = trial.prepare(node)
    calls = [trial.call(node) for _ in range(THREADS)]
    runs = trial.schedule()[: len(trial.case.data)]
    for round in range(_ROUNDS):
        shares = [runs[(round * THREADS + thread) % len(runs)] for thread in range(THREADS)]
        for call, (data, kind) in zip(calls, shares, strict=True):
            call.load(data.inputs, trial.judges(data), kind)
        trial.data = ", ".join(dict.fromkeys(data.name for data, _ in shares))
        trial.attempt(f"run in {THREADS} threads", invoke_together, kernel, calls, round == 0)
        for call, (data, _) in zip(calls, shares, strict=True):
            with trial.going_on():
                trial.examine(call, data, trial.judges(data))


def _strided(trial: Trial, node: Node) -> None:
    kernel, call = trial.prepare(node), trial.call(node, strided=True)
    for data, kind in trial.schedule():
        trial.run(kernel, call, data, kind, "run with padded rows")


def _inplace(trial: Trial, node: Node) -> None:
    kernel = trial.prepare(node)
    for shared in trial.case.inplace:
        call = trial.call(node, shared=shared)
        for data, kind in trial.schedule()[: len(trial.case.data)]:
            trial.run(kernel, call, data, kind, f"run in place over {node.inputs[shared].name}")


def _validate(trial: Trial, node: Node) -> None:
    def infer(node: Node) -> list[Shape] | ValueError:
        try:
            return _shapes(trial.bench.backend.infer(node))
        except ValueError as refusal:
            return refusal

    if trial.case.rule:
        if not isinstance(trial.attempt("infer", infer, node), ValueError):
            raise OutcomeError("fail", f"it accepts a node that breaks the rule {trial.case.rule}")
        return
    expected = [each.shape for each in node.outputs]
    unset = tuple(replace(each, shape=None) for each in node.outputs)  # type: ignore[arg-type]
    for state, outputs in (("set", node.outputs), ("None", unset)):
        asked = replace(node, outputs=outputs)
        answer = trial.attempt(f"infer with output shapes {state}", infer, asked)
        if isinstance(answer, ValueError):
            raise OutcomeError("fail", f"it refuses a valid node: {answer}")
        if answer != expected:
            raise OutcomeError("fail", f"it infers the shapes {answer}; expected {expected}")


def _shapes(answer: Any) -> list[Shape]:
    try:
        return [tuple(map(operator.index, shape)) for shape in answer]
    except TypeError:
        problem = f"it returned {answer!r:.80}; expected a list with a shape for each output"
        raise OutcomeError("fail", problem) from None


_MODES = {
    "plain": _plain,
    "repeat": _repeat,
    "concurrent": _concurrent,
    "strided": _strided,
    "inplace": _inplace,
    "validate": _validate,
}
