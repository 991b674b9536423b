"""Spreads work over local processes or a Dask cluster."""
