"""TOSA's profiles and extensions, and which cases a choice of them selects."""

from collections.abc import Iterable

from tvcore.errors import UserError, unknown

# Alternatives; a case needs all the names in one of them. Empty for operators outside TOSA.
Profile = tuple[tuple[str, ...], ...]

PROFILES = (
    "PRO-INT",
    "PRO-FP",
    "EXT-INT4",
    "EXT-INT16",
    "EXT-BF16",
    "EXT-FP8E4M3",
    "EXT-FP8E5M2",
    "EXT-FFT",
    "EXT-DOUBLEROUND",
    "EXT-INEXACTROUND",
    "EXT-CONTROLFLOW",
    "EXT-VARIABLE",
    "EXT-SHAPE",
)


def profile_names(words: Iterable[str]) -> tuple[str, ...]:
    """Turn words in either case into profile names, and refuse an unknown one."""
    names = tuple(word.strip().upper() for word in words)
    for name in names:
        if name not in PROFILES:
            raise UserError(unknown("profile", name, PROFILES))
    return names


def parse_profile(text: str) -> Profile:
    """Read `PRO-INT or PRO-FP` and `PRO-FP+EXT-VARIABLE`."""
    return tuple(profile_names(choice.split("+")) for choice in text.split(" or "))


def both(first: Profile, second: Profile) -> Profile:
    """Combine two requirements into the one that meets both."""
    if not first or not second:
        return ()
    choices = {frozenset(one + other) for one in first for other in second}
    least = [choice for choice in choices if not any(other < choice for other in choices)]
    return tuple(sorted(tuple(sorted(choice)) for choice in least))


def selects(chosen: tuple[str, ...], profile: Profile) -> bool:
    """Say whether a backend with the `chosen` profiles must run a case. No choice selects all."""
    return not chosen or any(set(needed) <= set(chosen) for needed in profile)
