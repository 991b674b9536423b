"""What each operator computes. Internal to tvgen: a spec's `ref:` needs no import from here."""

__all__: list[str] = []
