"""The worker processes, as the command starts, feeds and replaces them, here or on Dask."""
