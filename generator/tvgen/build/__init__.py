"""Builds a suite from specs, in batches, keeping the parts that have not changed."""
