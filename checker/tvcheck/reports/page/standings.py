"""How the page sorts results: by status, with those that rest on an excuse set apart."""

from collections import Counter
from typing import NamedTuple

from tvcheck.results.outcome import Outcome, Run


class Standing(NamedTuple):
    # Its class in the style sheet, and its value in the page's address.
    key: str
    label: str
    # Says what the colour says, for those who cannot tell the colours apart.
    symbol: str
    meaning: str


NOT_RUN = Standing("not-run", "not run", "?", "Selected, but the run ended first")
# The list and the matrix put the earlier ones first.
STANDINGS = (
    Standing("fail", "fail", "✕", "Wrong, with no excuse"),
    Standing("crash", "crash", "!", "The backend raised an error or died, with no excuse"),
    Standing("timeout", "timeout", "∞", "The backend did not answer in time, with no excuse"),
    NOT_RUN,
    Standing("known", "known failure", "⚑", "Failed, as --expect said it would"),
    Standing("difference", "stated difference", "≠", "Wrong by the spec, as the backend states"),
    Standing("tolerated", "tolerated", "≈", "Passes only under your --tolerances"),
    Standing("declared", "declared precision", "±", "Passes only under --precision"),
    Standing("pass", "pass", "✓", "Meets the spec"),
    Standing("unsupported", "unsupported", "∅", "Declined by the backend, or left unjudged"),
)


def standing_key(outcome: Outcome) -> str:
    if outcome.status == "pass":
        return "tolerated" if outcome.tolerated else "declared" if outcome.widened else "pass"
    return "known" if outcome.known else "difference" if outcome.difference else outcome.status


def tally(run: Run) -> dict[Standing, int]:
    """Count the results of each standing that occurs."""
    counts = Counter(standing_key(result.outcome) for result in run.results)
    counts[NOT_RUN.key] = run.not_run
    return {standing: counts[standing.key] for standing in STANDINGS if counts[standing.key]}
