"""The arithmetics that the operators share: one freedom at a time, or many at once."""

from dataclasses import dataclass

from benchmarks.fused.right.arithmetic import Arithmetic, Factors, Step
from benchmarks.fused.right.sums import backward, lanes, pairwise, split, wide


@dataclass(frozen=True)
class Style:
    """An arithmetic, with its description and the declaration that it needs."""

    name: str
    what: str
    arithmetic: Arithmetic
    precision: str | None = None


def rounding(step: Step) -> Style:
    """Make the style that rounds one kind of step to T and takes no other freedom."""
    name = str(step.name).lower()
    return Style(f"rounds_{name}", f"the {name} step rounded to T", Arithmetic(rounds=step))


PLAIN = Style("sequential", "sequential float32 sums", Arithmetic())
FLOAT32 = Style("float32", "float32 steps", Arithmetic())
ORDERS = [
    PLAIN,
    Style("reversed", "sums from the last term", Arithmetic(backward)),
    Style("pairwise", "pairwise sums", Arithmetic(pairwise)),
    Style("lanes", "sums in eight lanes", Arithmetic(lanes)),
    Style("split", "sums split into seven stretches", Arithmetic(split)),
    Style("wide", "float64 sums", Arithmetic(wide)),
]
FLUSHED = Style("flushed", "subnormals flushed", Arithmetic(flushes=True))
EXP2 = Style("exp2", "exp by way of exp2", Arithmetic(by_exp2=True))
RECIPROCAL = Style("reciprocal", "a reciprocal for a division", Arithmetic(by_reciprocal=True))
INEXACT = Style("inexact", "functions off either way as OpenCL allows", Arithmetic(errs="both"))

BOLD_UP = Style(
    "bold_up",
    "sequential sums, every allowed rounding to T, flushing, exp2, reciprocals, "
    "and functions as large as OpenCL allows",
    Arithmetic(rounds=~Step.NONE, flushes=True, errs="up", by_exp2=True, by_reciprocal=True),
)
BOLD_DOWN = Style(
    "bold_down",
    "reversed sums, every allowed rounding to T, flushing, and functions as small as OpenCL allows",
    Arithmetic(backward, rounds=~Step.NONE, flushes=True, errs="down"),
)
FAST = Style(
    "fast",
    "sums in lanes, flushing, exp2, reciprocals, and functions off either way as OpenCL allows",
    Arithmetic(lanes, flushes=True, errs="both", by_exp2=True, by_reciprocal=True),
)

FINITE = Style(
    "finite", "infinities and NaN turned into numbers", Arithmetic(finite=True), "finite"
)
HALF = Style("half", "sequential float16 sums of float16 data", Arithmetic(half=True), "half")
WINOGRAD = Style("winograd", "Winograd's transforms in float32", Arithmetic(), "winograd")
NARROW_FACTORS = [
    Style(
        f"{name}_{how}",
        f"factors {how} to {name}",
        Arithmetic(factors=Factors(bits, cut=how == "cut")),
        name,
    )
    for name, bits in (("tf32", 10), ("bfloat16", 7))
    for how in ("rounded", "cut")
]
