"""A Dask cluster on loopback."""

from contextlib import contextmanager

from distributed import LocalCluster


@contextmanager
def loopback_cluster(workers):
    with LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        yield cluster
