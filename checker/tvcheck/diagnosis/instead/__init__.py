"""Finds what a kernel computed in place of the right result."""
