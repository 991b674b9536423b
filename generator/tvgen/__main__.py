"""`python -m tvgen` is the command `tvgen`."""

from tvgen.cli import main

if __name__ == "__main__":
    main(prog_name="tvgen")
