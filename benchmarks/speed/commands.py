"""The two commands on two cores, again after a change, and for the first time."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.rows import Row, run

_SPECS = Path(__file__).parents[2] / "specs"


def jobs(folder: Path) -> Iterator[Row]:
    """The standard tier, and then a rebuild of it."""
    specs, suite = shutil.copytree(_SPECS, folder / "specs"), folder / "suite"
    run("tvgen", "build", "--tier", "smoke", "-o", suite)  # This fills Numba's cache.
    one = run("tvgen", "build", specs, "-j", 1, "-o", suite, environment={"NUMBA_NUM_THREADS": 1})
    shutil.rmtree(suite)
    two = run("tvgen", "build", specs, "-j", 2, "-o", suite)
    yield Row("building standard, `-j 2`", two.seconds, "`-j 1`", one.seconds, 1.7, "s")

    one, two = (run("tvcheck", suite, "--backend", "cpu", "-j", count) for count in (1, 2))
    yield Row("checking it on `cpu`, `-j 2`", two.seconds, "`-j 1`", one.seconds, 1.7, "s")

    changed = specs / "matrix" / "matmul.yaml"
    changed.write_text(changed.read_text().replace("summary: ", "summary: Changed. "))
    again = run("tvgen", "build", specs, "-o", suite)
    alone = run("tvgen", "build", specs, "--op", "matmul", "-o", folder / "alone")
    name = "rebuilding it after `matmul` changed"
    yield Row(name, again.seconds, "building `matmul` alone", alone.seconds, unit="s")


def starts(folder: Path) -> Iterator[Row]:
    """The smoke tier, with empty caches and then with full ones."""
    caches = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), folder / "caches")
    builds = [
        run("tvgen", "build", "--tier", "smoke", "-o", folder / name, environment=caches)
        for name in ("cold", "warm")
    ]
    check = "tvcheck", folder / "warm", "--backend", "opencl"
    checks = [run(*check, environment=caches) for _ in builds]
    for name, (cold, warm) in (("building smoke", builds), ("checking it on `opencl`", checks)):
        yield Row(name, warm.seconds, "with empty caches", cold.seconds, unit="s")
