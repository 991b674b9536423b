"""The rounds of blind faults, and a backend that has some of them."""

from dataclasses import replace
from importlib import import_module

from tvcheck.audit.backend import Faulty
from tvcheck.audit.fault import Fault

ROUNDS = ("first", "second")


def faults_of(round: str) -> dict[str, Fault]:
    """A fault that needs an odd layout may meet it in either mode that has such layouts."""
    faults: dict[str, Fault] = import_module(f"benchmarks.blind.{round}").FAULTS
    return {
        name: replace(fault, modes=(*fault.modes, *("views",) * ("strided" in fault.modes)))
        for name, fault in faults.items()
    }


class WithFaults(Faulty):
    """`names` are joined by `+`."""

    def __init__(self, round: str, names: str) -> None:
        super().__init__(*map(faults_of(round).__getitem__, names.split("+")))
