"""Reports of a run: for a person at a terminal, and for programs."""
