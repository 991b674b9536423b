"""The backend class, and how calls from several threads become one request."""

import os
import shlex
import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import Future, wait
from pathlib import Path

from tvcheck.api import THREADS
from tvcheck.backends.exec.runner import Runner
from tvcheck.results.outcome import OutcomeError, UnsupportedMode
from tvcore import Node
from tvcore.errors import UserError
from tvcore.model.types import Array, Shape

# How long a thread waits for others to join it. The checker's come at once.
_JOIN_SECONDS = 5.0


class Exec:
    """Starts a runner program, and speaks the exec protocol to it."""

    def __init__(self, command: str) -> None:
        self.runner_words = words = _split(command)
        try:
            self._runner = Runner(words)
        except OSError as error:
            cause = f'cannot start "{words[0]}" ({error.strerror}); {_remedy(words[0], error)}'
            raise UserError(f"exec:{command}: {cause}") from None
        except OutcomeError as error:
            raise UserError(f"exec:{command}: no usable greeting came: {error}") from None
        weakref.finalize(self, self._runner.close)
        hello = self._runner.hello
        self.modes = hello.modes - ({"concurrent"} if hello.most_calls < THREADS else set())
        self.precision = hello.precision
        self.layouts = self._runner.layouts if hello.states_layouts else None
        # A checksum of the runner's code, or "" if it gives none.
        self.runner_build = hello.build

    def describe(self) -> str:
        return self._runner.hello.description

    def code_files(self) -> list[Path]:
        """Return the files that the command names, unless the runner has said which build it is."""
        return (
            [] if self.runner_build else list(map(Path, filter(os.path.isfile, self.runner_words)))
        )

    def prepare(self, node: Node) -> "_Kernel":
        return _Kernel(self._runner, node)

    def infer(self, node: Node) -> list[Shape]:
        return self._runner.infer(node)

    def close_runner(self) -> list[str]:
        """End the runner, and return a sentence for a bad end and for each sanitizer's finding.

        A finding that an OutcomeError has carried is worded exactly as that error's message.
        """
        return self._runner.finish()


class _Kernel:
    """A prepared node. Calls from threads other than the one that prepared it are batched.

    Sent one by one, each would be over before the next had reached the board.
    """

    def __init__(self, runner: Runner, node: Node) -> None:
        self._runner, self._node = runner, node
        self._number = runner.number_for(self)
        self._owner_thread = threading.get_ident()
        self._lock = threading.Lock()
        self._waiting: list[list[Array]] = []
        self._done: Future[None] = Future()
        runner.prepare(self._number, node)

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        call = [*inputs, *outputs]
        if threading.get_ident() == self._owner_thread:
            self._runner.run(self._number, self._node, [call])
        elif self._runner.hello.most_calls < THREADS:
            raise UnsupportedMode(f"the runner cannot make {THREADS} calls at once")
        else:
            self._join(call)

    def _join(self, call: list[Array]) -> None:
        with self._lock:
            self._waiting.append(call)
            done, is_last = self._done, len(self._waiting) == THREADS
        if not is_last:
            wait([done], _JOIN_SECONDS)
        with self._lock:
            if not done.done():
                calls, self._waiting, self._done = self._waiting, [], Future()
                try:
                    self._runner.run(self._number, self._node, calls)
                    done.set_result(None)
                except Exception as error:
                    done.set_exception(error)
        done.result()


def _split(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UserError(f"exec:{command}: {str(error).lower()}; quote as in a shell") from None
    if not words or not words[0]:
        raise UserError("exec: needs a command, as in exec:./runner")
    return words


def _remedy(program: str, error: OSError) -> str:
    if not isinstance(error, FileNotFoundError):
        return (
            "it must be executable on this machine; start a board's program by ssh or an emulator"
        )
    if "/" not in program and Path(program).is_file():
        return f"write ./{program} for the file in this folder"
    if "=" in program or program.startswith(("~", "$")):
        return "no shell reads the command, so start it with env or sh -c if it needs one"
    return "check the path, and build the runner first"
