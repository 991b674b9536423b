"""Spreads calls over a Dask cluster. Dask makes again those of a worker that is lost."""

import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from tvcore.errors import UserError
from tvcore.parallel import cluster_task

_CONNECT_SECONDS = 10
# How long the cluster may be without a worker.
_PATIENCE = 120.0
_TICK = 1.0
_RETRIES = 2
_SHARES_A_THREAD = 4


@contextmanager
def connect(address: str, shared: Path) -> Iterator["Cluster"]:
    """Connect to a Dask scheduler, whose workers must see the current folder and `shared`."""
    try:
        from distributed import Client
    except ImportError:
        raise UserError("--cluster needs Dask; install tvgen with its extra [cluster]") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(
            f"--cluster {address}: no Dask scheduler answers ({error}); "
            "give the address that it prints, as in tcp://HOST:8786"
        ) from None
    try:
        yield Cluster(client, cluster_task.Origin.here(shared))
    finally:
        client.close()


class Cluster:
    def __init__(self, client: Any, origin: cluster_task.Origin) -> None:
        self._client, self._origin = client, origin

    @property
    def shares(self) -> int:
        """The number of calls to split some work into. Each costs an interpreter's start."""
        return self._threads() * _SHARES_A_THREAD

    def as_completed(self, calls: Sequence[Callable[[], Any]]) -> Iterator[tuple[int, Any]]:
        """Make the calls on the cluster, and yield each one's index and result as it finishes."""
        from distributed import wait

        submit = partial(self._client.submit, cluster_task.run, pure=False, retries=_RETRIES)
        pending = {submit(self._origin, pickle.dumps(call)): at for at, call in enumerate(calls)}
        while pending:
            if not (done := [future for future in pending if future.done()]):
                self._threads()
                with suppress(TimeoutError), _troubles():
                    wait(list(pending), _TICK, "FIRST_COMPLETED")
            for future in done:
                # The only copy of a result may be lost with its worker, and is then made again.
                with suppress(TimeoutError):
                    yield pending[future], _result(future)
                    del pending[future]

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Apply `function` to each item on the cluster, and yield the results in order."""
        listed = list(items)
        size = len(listed) // self.shares + 1
        batches = (listed[start : start + size] for start in range(0, len(listed), size))
        calls: list[Callable[[], Any]] = [partial(list, map(function, batch)) for batch in batches]
        early, due = {}, 0
        for at, results in self.as_completed(calls):
            early[at] = results
            while due in early:
                yield from early.pop(due)
                due += 1

    def _threads(self) -> int:
        """Count the workers' threads, and wait for a worker if there is none."""
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            with _troubles():
                if threads := sum(self._client.nthreads().values()):
                    return int(threads)
            time.sleep(_TICK)
        raise UserError(
            f"--cluster: there was no worker for {_PATIENCE:g} s; start one with: dask worker"
        )


def _result(future: Any) -> Any:
    with _troubles():
        answer = future.result(_PATIENCE)
    if isinstance(result := pickle.loads(answer), Exception):
        raise result
    return result


@contextmanager
def _troubles() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise
    except Exception as error:
        raise UserError(
            f"--cluster: {type(error).__name__}: {error}\n"
            "Check that the scheduler still runs, and that it and each worker have tvgen."
        ) from None
