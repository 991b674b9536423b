"""IREE's compiler, in this process, and what its refusals mean."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from iree.compiler import api, ir

from tvcore.errors import UserError, unknown

# For each target: the flags that choose it, and its usual driver.
_LOCAL = "--iree-hal-target-device=local", "--iree-hal-local-target-device-backends={}"
_TARGETS = {
    "llvm-cpu": (_LOCAL, "local-sync"),
    "vmvx": (_LOCAL, "local-sync"),
    **{name: (("--iree-hal-target-device={}",), name) for name in ("cuda", "hip", "vulkan")},
}
# The compiler's ways of saying that it lacks an operator, a type or an extension of TOSA.
_UNSUPPORTED = re.compile(
    r"unregistered operation|failed to legalize operation 'tosa\.|requires extension"
    r"|i4>' does not have integral number of total bytes"
)
_MODULES_KEPT = 4096

# The checker has a worker for each core.
api._initializeGlobalCL("tvcheck", "--mlir-disable-threading")


class CompileError(RuntimeError):
    """The compiler fails on a valid node, and does not say that it lacks something."""


class Compiler:
    def __init__(self, target: str, cpu: str, features: str, flags: Sequence[str]) -> None:
        if target not in _TARGETS:
            raise UserError(f"--option target: {unknown('target', target, _TARGETS)}")
        choice, self.driver = _TARGETS[target]
        self.flags = ["--iree-input-type=tosa", *(flag.format(target) for flag in choice)]
        if target == "llvm-cpu":
            # IREE cannot add features to the host's.
            cpu = cpu or ("generic" if features else "host")
            self.flags.append(f"--iree-llvmcpu-target-cpu={cpu}")
            if features:
                self.flags.append(f"--iree-llvmcpu-target-cpu-features={features}")
        self.flags += flags
        self._session = api.Session()
        try:
            self._session.set_flags(*self.flags)
        except ValueError as error:
            raise UserError(f"--option flags: {error}; see iree-compile --help") from None
        self._outcome = lru_cache(_MODULES_KEPT)(self._compile)

    def compile(self, text: str) -> bytes:
        """Compile MLIR. Modules and failures are cached, since every mode prepares a node anew."""
        outcome = self._outcome(text)
        if isinstance(outcome, bytes):
            return outcome
        raise (NotImplementedError if _UNSUPPORTED.search(outcome) else CompileError)(outcome)

    def _compile(self, text: str) -> bytes | str:
        """Return the compiled module, or the compiler's first error message."""
        session, errors = self._session, []

        def note(diagnostic: Any) -> bool:
            if diagnostic.severity == ir.DiagnosticSeverity.ERROR:
                errors.append(diagnostic.message.partition("\n")[0])
            return True

        with session.invocation() as job, session.context.attach_diagnostic_handler(note):
            source = api.Source.wrap_buffer(session, text.encode())
            if not (job.parse_source(source) and job.execute()):
                return errors[0] if errors else "the compiler fails, and gives no reason"
            with api.Output.open_membuffer() as output:
                job.output_vm_bytecode(output)
                return bytes(output.map_memory())
