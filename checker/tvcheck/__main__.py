"""`python -m tvcheck`, for programs that drive the checker."""

from tvcheck.cli import main

main(prog_name="tvcheck")
