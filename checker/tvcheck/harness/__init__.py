"""Runs inside a worker process: one backend on one case."""
