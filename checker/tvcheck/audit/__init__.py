"""Runs a suite against a library of faulty kernels, and says which survive."""
