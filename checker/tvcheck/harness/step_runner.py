"""Carries out a mode's steps on a backend, and collects what fails."""

import operator
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from tvcheck.api import Kernel
from tvcheck.compare.buffers import GUARD
from tvcheck.compare.differences import covering
from tvcheck.compare.evidence import gather
from tvcheck.compare.judge import Judge
from tvcheck.compare.poison import KINDS
from tvcheck.harness.calls import Call
from tvcheck.harness.dumps import Dump
from tvcheck.harness.frames import explain
from tvcheck.harness.modes import (
    Decline,
    Infer,
    Interleave,
    Invoke,
    Meet,
    Observe,
    Prepare,
    Step,
    Together,
    Value,
)
from tvcheck.harness.padding_reads import explain_padding
from tvcheck.harness.partners import Partner
from tvcheck.harness.setup import Harness
from tvcheck.harness.threads import invoke_together
from tvcheck.results.outcome import Difference, Evidence, Outcome, OutcomeError, UnsupportedMode
from tvcore import Graph, Node
from tvcore.errors import UserError
from tvcore.model.case import Case, DataSet
from tvcore.model.declared import is_left_open
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array, Shape

T = TypeVar("T")
# A step, by the data set and the node that its failure would name.
Spot = tuple[str, str]

# Looking for a pattern takes many times a tensor's memory.
_MOST_DIAGNOSED = 1 << 24


@dataclass(frozen=True)
class CaseState:
    """What lasts from one mode of a case to the next."""

    case: Case
    # What the backend has taken, and so may not decline later.
    taken: set[Hashable] = field(default_factory=set)
    judges: dict[Expected, Judge] = field(default_factory=dict)


class StepRunner:
    """Carries out the steps of one mode. A failure ends its step, and the others still run."""

    def __init__(
        self,
        harness: Harness,
        state: CaseState,
        mode: str,
        dump: Dump | None,
        skipped: Collection[Spot] = (),
    ) -> None:
        self._harness, self._state, self._case = harness, state, state.case
        self._mode, self._dump, self._skipped = mode, dump, skipped
        self._data = self._phase = self._node = ""
        # For each subject, a kernel for each form of its call, by the words that end its phase.
        self._kernels: dict[Node | Graph, dict[str, Kernel]] = {}
        self._buffers: dict[Hashable, Call] = {}
        self._partners: dict[Meet, Partner] = {}
        self._offers: dict[bool, Iterator[Partner]] = {}
        # The tensors that a graph's nodes have got right so far.
        self._made: dict[str, Array] = {}
        self._is_state_sound = True
        # Each distinct outcome of a step, other than a plain pass.
        self.outcomes: list[Outcome] = []
        self._seen: set[object] = set()

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.failed]

    def follow(self, steps: Iterable[Step]) -> bool:
        """Carry out the steps. Return False if the backend declines one, which ends the mode."""
        for step in steps:
            try:
                self._perform(step)
            except OutcomeError as error:
                if error.outcome.status != "unsupported":
                    self._record(error.outcome)
                elif isinstance(step, Prepare | Invoke) and step.is_optional:
                    self._kernels.pop(step.subject, None)
                else:
                    self.outcomes.append(error.outcome)
                    return False
        return True

    def _perform(self, step: Step) -> None:
        match step:
            case Invoke():
                # Only the first form is given its output, and so can write over an input.
                forms = self._kernels.get(step.subject) if step.shared is None else None
                for form in forms or [""]:
                    self._invoke(step, form)
            case Prepare():
                self._prepare(step)
            case Together():
                for form in self._kernels.get(step.calls[0].subject, ()):
                    self._together(step, form)
            case Infer():
                self._infer(step)
            case Meet():
                self._meet(step)
            case Interleave(which):
                for partner in list(self._partners.values())[which] if self._kernels else ():
                    partner()
            case Decline(reason):
                raise UnsupportedMode(reason)
            case Observe(data, name, value) if self._dump:
                self._dump.write(data, name, self._value(value, data))

    def _arrive(self, data: str, phase: str, node: str = "") -> bool:
        """Note where the next failure would be. False if the step there is to be skipped."""
        self._data, self._phase, self._node = data, phase, node
        return (data, node) not in self._skipped

    def _prepare(self, step: Prepare) -> None:
        backend, subject = self._harness.backend, step.subject
        self._kernels.pop(subject, None)
        if self._arrive("", step.phase, step.node):
            method = backend.prepare_graph if isinstance(subject, Graph) else backend.prepare
            # A function, or a runner with no `prepare`, may still decline in its first call.
            kernel = self._attempt((subject, "prepare"), method, subject)
            others = {} if step.node else backend.other_call_forms(subject)
            self._kernels[subject] = {"": kernel} | {f", {w}": form for w, form in others.items()}

    def _invoke(self, step: Invoke, form: str) -> None:
        for expected in step.outputs if step.node else ():
            self._made.pop(expected.name, None)
        # After a failure, a graph's variables are no longer those of a right run.
        is_due = not step.call or self._is_state_sound
        kernel, phase = self._kernels.get(step.subject, {}).get(form), step.phase + form
        self._is_state_sound = False
        if kernel is None or not is_due or not self._arrive(step.data.name, phase, step.node):
            return
        call = self._load(step)
        self._attempt(step.subject, call.invoke, kernel)
        self._is_state_sound = self._examine(step, call, kernel)
        # What `finite` leaves open may be no valid input to the next node, such as an index.
        if step.node and self._is_state_sound and not self._is_left_open(step.data):
            # In a loop, a node may read what it wrote last time, so keep a copy.
            for judge, contents in zip(call.judges, call.contents, strict=True):
                self._made[judge.expected.name] = judge.array(bytes(contents))

    def _is_left_open(self, data: DataSet) -> bool:
        return is_left_open(self._harness.excuses.declarations(self._case), self._case, data)

    def _together(self, step: Together, form: str) -> None:
        first, names = step.calls[0], dict.fromkeys(share.data.name for share in step.calls)
        kernel = self._kernels[first.subject][form]
        if not self._arrive(", ".join(names), first.phase + form):
            return
        calls = [self._load(share) for share in step.calls]
        self._attempt(first.subject, invoke_together, kernel, calls, step.lag)
        for share, call in zip(step.calls, calls, strict=True):
            self._arrive(share.data.name, share.phase + form)
            self._examine(share, call, kernel, is_repeatable=False)

    def _infer(self, step: Infer) -> None:
        def infer(node: Node) -> list[Shape] | ValueError:
            try:
                return _shapes(self._harness.backend.infer(node))
            except ValueError as refusal:
                return refusal

        node, state = step.subject, "None" if step.hide_shapes else "set"
        self._arrive("", "infer" if step.rule else f"infer with output shapes {state}")
        expected = [output.shape for output in node.outputs]
        if step.hide_shapes:
            unset = (replace(output, shape=None) for output in node.outputs)  # type: ignore[arg-type]
            node = replace(node, outputs=tuple(unset))
        answer, problem = self._attempt("infer", infer, node), ""
        if step.rule and not isinstance(answer, ValueError):
            problem = f"it accepts a node that breaks the rule {step.rule}"
        elif not step.rule and isinstance(answer, ValueError):
            problem = f"it refuses a valid node: {answer}"
        elif not step.rule and answer != expected:
            problem = f"it infers the shapes {answer}; expected {expected}"
        if problem:
            raise OutcomeError("fail", problem, "shape")

    def _meet(self, step: Meet) -> None:
        source, node, is_sibling = self._harness.partners, self._case.subject, step.same_operator
        if not source or not isinstance(node, Node) or (self.outcomes and not self._kernels):
            return
        # The search starts again for the first of a kind, and so finds the same one.
        if not step.number:
            self._offers[is_sibling] = (
                source.of_same_operator(self._case, node)
                if is_sibling
                else source.of_other_operators(node.op)
            )
        if partner := next(self._offers[is_sibling], None):
            self._partners.setdefault(step, partner)

    def _attempt(self, asked: Hashable, function: Callable[..., T], *arguments: Any) -> T:
        """Enter the backend's code. Whatever it raises is a crash.

        It may decline what it is `asked` about, but not once it has taken that.
        """
        heartbeat, findings = self._harness.heartbeat, self._harness.findings
        taken = self._state.taken
        was_taken = asked in taken
        if findings:
            findings.take()  # These are a partner's.
        taken.add(asked)
        heartbeat.show(self._phase, self._data, self._node)
        try:
            result = function(*arguments)
        except (UnsupportedMode, UserError):
            raise
        except OutcomeError as error:
            if error.outcome.status != "unsupported":
                raise
            if was_taken:
                message = f"it declines a node that it had taken\n{error}".strip()
                raise OutcomeError("crash", message) from None
            taken.discard(asked)
            raise
        except (Exception, SystemExit) as error:
            raise OutcomeError("crash", explain(error)) from None
        finally:
            heartbeat.show("", self._data, self._node)
        if findings and (finding := findings.take()):
            raise OutcomeError("fail", finding, "sanitizer")
        return result

    def _load(self, step: Invoke) -> Call:
        if (call := self._buffers.get(step.buffers)) is None:
            # A sanitizer sees only what leaves the allocation, so guards would hide faults from it.
            guard = 0 if self._harness.findings else GUARD
            storage = self._harness.backend.layouts.storage(step.subject)
            call = Call(step.subject, guard, step.arrangement, step.shared, storage)
            if step.buffers is not None:
                self._buffers[step.buffers] = call
        inputs = [self._value(value, step.data) for value in step.inputs]
        call.load(inputs, [self._judge(step.data, output) for output in step.outputs], step.poison)
        return call

    def _judge(self, data: DataSet, expected: Expected) -> Judge:
        if expected not in self._state.judges:
            self._state.judges[expected] = self._harness.excuses.judge(self._case, data, expected)
        return self._state.judges[expected]

    def _value(self, value: Value, data: DataSet) -> Array:
        """An input of a step: the backend's own earlier result, or the right one if it erred."""
        if not isinstance(value, str):
            return value
        if value in self._made:
            return self._made[value]
        right = next(expected for expected in data.outputs if expected.name == value)
        about = TYPES[right.type]
        if about.is_float or right.unit is None:
            with np.errstate(all="ignore"):
                return right.value.astype(about.dtype)
        nearest = np.clip(np.rint(np.nan_to_num(right.reference)), about.lowest, about.highest)
        return np.asarray(nearest).astype(about.dtype)

    def _examine(
        self, step: Invoke, call: Call, kernel: Kernel, is_repeatable: bool = True
    ) -> bool:
        """Judge a call that has returned, and say whether it passed."""
        outcome = call.examine()
        self._harness.watch(step.data.name, call, outcome)
        if self._dump:
            self._dump.write_call(step.data, call)
        if not outcome.failed:
            if (outcome.tolerated or outcome.widened) and outcome not in self.outcomes:
                self.outcomes.append(outcome)
            return True
        # A kernel that writes astray may bring the worker down if it runs again.
        is_intact = "overrun" not in outcome.symptoms
        repeat = partial(self._repeat, call, kernel if is_intact else None)
        if "values" in outcome.symptoms and is_intact and (note := explain_padding(call, repeat)):
            outcome = replace(outcome, message=f"{outcome.message}; {note}")
        if "values" in outcome.symptoms and not self._harness.backend.is_function:
            shown = call.value_symptoms(repeat)
            outcome = replace(outcome, symptoms=shown if is_intact else ("overrun", *shown))
        if outcome.symptoms == ("values",):
            outcome = replace(outcome, claim=self._claim(call))
        again = repeat if is_repeatable and is_intact and not step.node and not step.call else None
        self._record(outcome, partial(self._evidence, step.data, call, again))
        return False

    def _repeat(self, call: Call, kernel: Kernel | None) -> bool:
        """Make a failed call again, to learn more. False if that cannot be done."""
        with suppress(OutcomeError):
            if kernel:
                self._attempt(call.subject, call.invoke, kernel)
                return True
        return False

    def _claim(self, call: Call) -> Difference | None:
        backend, node = self._harness.backend, call.subject
        is_heard = backend.states_differences and not self._harness.excuses.is_required(self._case)
        if not is_heard or not isinstance(node, Node):
            return None
        wrong = {
            index: (judge.expected, judge.array(contents))
            for index, (judge, contents) in enumerate(zip(call.judges, call.contents, strict=True))
            if judge.decide(contents).failed
        }
        phase, self._phase = self._phase, "differences"
        claim = self._attempt(node, covering, backend.differences(node, call.inputs), wrong)
        self._phase = phase
        return claim

    def _record(self, outcome: Outcome, explain: Callable[[str], Evidence] | None = None) -> None:
        """Keep a failure. Only one that may head the result is worth gathering evidence for."""
        spot = self._data, self._node
        key = (
            spot,
            outcome.status,
            outcome.symptoms,
            outcome.extent,
            outcome.claim,
            outcome.passes_under,
        )
        if key in self._seen:
            return
        self._seen.add(key)
        failure = replace(outcome, data=self._data, phase=self._phase, node=self._node)
        failure = self._harness.excuses.mark(self._case, self._mode, failure)
        self._harness.notify(failure)
        if self._dump:
            self._dump.keep()
        earlier, mismatch = self.failures, failure.mismatch
        may_head = not earlier or (failure.is_unexpected and all(other.excuse for other in earlier))
        is_wanted = self._harness.diagnose and may_head and not failure.claim
        if is_wanted and explain and mismatch and mismatch.total <= _MOST_DIAGNOSED:
            failure = replace(failure, evidence=explain(mismatch.tensor))
        self.outcomes.append(failure)

    def _evidence(
        self, data: DataSet, call: Call, repeat: Callable[[], bool] | None, tensor: str
    ) -> Evidence:
        index, kind = [judge.expected.name for judge in call.judges].index(tensor), call.kind

        def again(repeat: Callable[[], bool], afresh: bool) -> bytes | None:
            call.load(call.inputs, call.judges, (kind + afresh) % KINDS)
            if afresh:
                call.clear_outputs()
            return bytes(call.read()[index]) if repeat() else None

        probe, contents = repeat and partial(again, repeat), bytes(call.contents[index])
        judge, pictured = call.judges[index], self._harness.pictures
        began, packing = call.output_poison(index), call.output_packings[index]
        return gather(judge, contents, began, self._case, data, probe, pictured, packing)


def _shapes(answer: Any) -> list[Shape]:
    try:
        return [tuple(map(operator.index, shape)) for shape in answer]
    except TypeError:
        problem = f"it returned {answer!r:.80}; expected a list with a shape for each output"
        raise OutcomeError("fail", problem, "shape") from None
