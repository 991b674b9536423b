"""The main job: a tier built, and checked on `opencl`, beside the first release."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.rows import Cost, Row, run

_ROOT = Path(__file__).parents[2]
_RELEASE = "cafad7a"
_PACKAGES = ("core", "refimpl", "generator", "checker")
_SMOKE_SECONDS = 15


class _Job(NamedTuple):
    build: Cost
    check: Cost

    @property
    def seconds(self) -> float:
        return self.build.seconds + self.check.seconds

    @property
    def cpu_seconds(self) -> float:
        return self.build.cpu_seconds + self.check.cpu_seconds


def tiers(folder: Path) -> Iterator[Row]:
    """Each side has caches of its own, which its first run of the smoke tier fills."""
    archive, peer = folder / "release.tar", f"release {_RELEASE}"
    subprocess.run(["git", "-C", _ROOT, "archive", "-o", archive, _RELEASE], check=True)
    shutil.unpack_archive(archive, folder / "release")
    sides = {_ROOT: folder / "ours", folder / "release": folder / "theirs"}

    ours, theirs = (_job(*side, "smoke") for side in sides.items())
    yield Row("the smoke tier, with empty caches", ours.seconds, peer, theirs.seconds, unit="s")
    ours, theirs = (_job(*side, "smoke") for side in sides.items())
    name = "the smoke tier, with warm caches"
    yield Row(name, ours.seconds, peer, theirs.seconds, unit="s")
    yield Row(name, ours.seconds, "the aim", _SMOKE_SECONDS, 1, "s")

    ours, theirs = (_job(*side, "standard") for side in sides.items())
    yield Row("the standard tier", ours.cpu_seconds, peer, theirs.cpu_seconds, 2, "CPU-s")
    for name, our, their in zip(("building", "checking"), ours, theirs, strict=True):
        yield Row(f"of that, {name}", our.cpu_seconds, peer, their.cpu_seconds, unit="CPU-s")


def _job(checkout: Path, scratch: Path, tier: str) -> _Job:
    """Both commands of a checkout, with default options, into a new folder."""
    suite = scratch / "suite"
    environment = {
        "PYTHONPATH": os.pathsep.join(str(checkout / package) for package in _PACKAGES),
        "PYTHONDONTWRITEBYTECODE": "",
        **dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), scratch / "caches"),
    }
    job = _Job(
        run("tvgen", "build", checkout / "specs", "--tier", tier, "-o", suite, **environment),
        run("tvcheck", suite, "--backend", "opencl", **environment),
    )
    shutil.rmtree(suite)
    return job
