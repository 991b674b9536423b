"""A run's configuration: everything that decides what it does, and what its results depend on."""

import math
import shlex
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from tvcheck.compare.excuses import Excuses
from tvcheck.compare.tolerances import Tolerances
from tvcheck.results.earlier import Earlier
from tvcheck.results.outcome import NOT_CHOSEN
from tvcore.model.precision import read_declarations
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Entry, Filter

TIMEOUT = 60.0
# A right kernel must not be blamed for the simulator's pace.
_SANITIZER_SLOWNESS = 20
_RESULTS = "results:"


class Setting(NamedTuple):
    """Something that results depend on."""

    # Equal values give equal results.
    value: object
    # The options that set it, for a command that runs a case again.
    words: list[str]
    # Whether the shards of one run must agree on it.
    is_shared: bool = True


@dataclass(frozen=True)
class RunConfig:
    suite: Suite
    backend: str
    options: dict[str, str] = field(default_factory=dict)
    device: str | None = None
    sanitize: bool = False
    timeout: float = TIMEOUT
    excuses: Excuses = field(default_factory=Excuses)
    # Those of the excuses' declarations that only the backend makes.
    backend_precision: tuple[str, ...] = ()
    # Empty for those that the backend promises.
    modes: tuple[str, ...] = ()
    selection: Filter = field(default_factory=Filter)
    # The options that were typed, and are not a settings file's or the environment's defaults.
    typed: frozenset[str] = frozenset()
    rerun_failed: Earlier | None = None
    baseline: Earlier | None = None
    # Whether a failure brings a picture of its tensor.
    pictures: bool = False
    dump: Path | None = None
    # None for as many as suit the device.
    jobs: int | None = 1
    fail_fast: bool = False
    # The address of a Dask scheduler.
    cluster: str | None = None
    # The file that gave the defaults, its keys that this command has no use for or replaces, and
    # whether there is a file that a rerun would read.
    settings_file: Path | None = None
    unused_keys: tuple[str, ...] = ()
    has_settings_file: bool = False
    # A digest of the file's keys that decide results. None for a report that does not record it.
    settings_digest: str | None = ""
    # For a suite that was built for this backend, the options that ask for it again.
    suite_words: tuple[str, ...] = ()

    @property
    def settings(self) -> dict[str, Setting]:
        """The run's identity, by the names that messages use.

        The journal, the merge and the rerun command all read this, so a new option that bears on
        results needs a line here and nowhere else.
        """
        tolerances, known = self.excuses.tolerances, self.excuses.known
        selection, earlier, require = self.selection, self.rerun_failed, self.excuses.require
        cases = sorted(selection.ops), selection.text, sorted(selection.profiles)
        backend = ["--backend", self.backend, *self.option_words]
        timeout = f"{self.timeout:g}" * (self.timeout != TIMEOUT)
        precision = self.excuses.precision
        given = [word for word in precision if word not in self.backend_precision]
        return {
            "suite": Setting(self.suite.digest, []),
            "backend": Setting(
                (self.backend, self.options), _option("--results", self.results) or backend
            ),
            "number of shards": Setting(selection.shard[1], []),
            "shard": Setting(selection.shard[0], [], False),
            "selection": Setting(
                (*cases, earlier and sorted(earlier.failures | earlier.pending)), []
            ),
            "set of modes": Setting(sorted(self.modes), _option("--mode", ",".join(self.modes))),
            "--device": Setting(self.device, _option("--device", self.device), False),
            "--tolerances": Setting(
                tolerances and sorted(map(str, tolerances.rules.values())),
                _option("--tolerances", tolerances and tolerances.path),
            ),
            "--precision": Setting(precision, _option("--precision", ",".join(given))),
            "--timeout": Setting(timeout, _option("--timeout", timeout), False),
            "--sanitize": Setting(self.sanitize, ["--sanitize"] * self.sanitize),
            "--require": Setting(sorted(require), _option("--require", ",".join(require))),
            "--expect": Setting(
                known and known.digest, _option("--expect", known and known.path), False
            ),
        }

    def declaring(self, declarations: Collection[str]) -> "RunConfig":
        """The configuration with the backend's own declarations of precision too."""
        added = set(declarations).difference(self.excuses.precision)
        return replace(
            self,
            excuses=replace(
                self.excuses, precision=tuple(sorted({*self.excuses.precision, *added}))
            ),
            backend_precision=tuple(sorted({*self.backend_precision, *added})),
        )

    def modes_of(self, entry: Entry) -> tuple[str, ...]:
        """The modes in which a case is due. One that failed in the baseline is always tried."""
        if self.modes or not entry.on_request:
            return entry.modes
        failures = self.baseline.failures if self.baseline else ()
        return tuple(
            mode
            for mode in entry.modes
            if mode not in entry.on_request or (entry.id, mode) in failures
        )

    @property
    def results(self) -> Path | None:
        """The folder of outputs that were computed elsewhere, if they stand in for a backend."""
        is_saved = self.backend.startswith(_RESULTS)
        return Path(self.backend.removeprefix(_RESULTS)) if is_saved else None

    @property
    def call_seconds(self) -> float:
        """The longest that one call to the backend may take."""
        return self.timeout * (_SANITIZER_SLOWNESS if self.sanitize else 1)

    @property
    def keywords(self) -> dict[str, str]:
        """All that the backend is offered as keyword arguments."""
        return self.options | ({"device": self.device} if self.device else {})

    @property
    def option_words(self) -> list[str]:
        return [word for pair in self.options.items() for word in ("--option", "=".join(pair))]

    @property
    def title(self) -> str:
        """The backend with its options."""
        return " ".join([self.backend, *self.option_words])

    def rerun(self, id: str, mode: str) -> str:
        """The shell command that runs one case in one mode again.

        It passes over the settings file, whose reports would otherwise be replaced.
        """
        folder = str(self.suite.folder)
        folder = f"./{folder}" if folder.startswith("-") else folder
        words = ["tvcheck", *(self.suite_words or [folder])]
        alone = replace(self, modes=() if self.results else (mode,), rerun_failed=None)
        words += [word for setting in alone.settings.values() for word in setting.words]
        words += ["--no-config"] * self.has_settings_file
        return shlex.join([*words, "-k", id])

    def encode(self) -> dict[str, Any]:
        """The fields of a JSON report that hold the configuration."""
        suite, tolerances = self.suite, self.excuses.tolerances
        about = {"digest": suite.digest, "tier": suite.tier, "seed": suite.seed}
        return {
            "backend": {
                "name": self.backend,
                "options": self.options,
                "precision": self.backend_precision,
            },
            "suite": {"path": str(suite.folder), **about},
            "config": self.settings_file and str(self.settings_file),
            "config_digest": self.settings_digest or "",
            "selection": None if self.rerun_failed else asdict(self.selection),
            "device": self.device,
            "timeout": self.timeout if math.isfinite(self.timeout) else None,
            "sanitize": self.sanitize,
            "tolerances": tolerances and tolerances.encode(),
            "precision": self.excuses.precision,
            "require": self.excuses.require,
        }

    @staticmethod
    def decode(suite: Suite, report: dict[str, Any]) -> "RunConfig":
        """The configuration of the run that wrote a report, less its known failures."""
        chosen, backend = report["selection"], report["backend"]
        index, count = map(int, chosen["shard"])
        if not 1 <= index <= count:
            raise ValueError(f"there is no shard {index}/{count}")
        tolerances = report["tolerances"] and Tolerances.decode(report["tolerances"])
        was_chosen = NOT_CHOSEN in report["modes_left_out"].values()
        precision = read_declarations(report.get("precision", ()))
        return RunConfig(
            suite,
            str(backend["name"]),
            {str(key): str(value) for key, value in backend["options"].items()},
            report["device"],
            report["sanitize"],
            float(report["timeout"] or "inf"),
            Excuses(tolerances, require=tuple(report["require"]), precision=precision),
            read_declarations(backend.get("precision", ())),
            tuple(report["modes"]) if was_chosen else (),
            Filter(
                tuple(chosen["ops"]), str(chosen["text"]), tuple(chosen["profiles"]), (index, count)
            ),
            settings_digest=report.get("config_digest", None if report.get("config") else ""),
        )


def _option(name: str, value: object) -> list[str]:
    return [name, str(value)] if value else []
