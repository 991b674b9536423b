"""Builds the cases with which the checker tests a condition. It is run as a program."""
