"""Brings what a spec of an earlier release says up to date, so that stored specs still build."""

from dataclasses import replace

from tvcore.userfiles.document import Item

# In version 1, the formulas of pow and resize became NaN where TOSA accepts anything.
_POW_ERROR = "result * expm1(inner) + outer"
_POW_BOUND = "where((input1 == 0) | (input2 == 0), 0, {})"
_RESIZE_BOUND = "max(20 * relative(max(abs(input)), T), 0.006 * max(abs(input)))"
_BOUNDS = {
    _RESIZE_BOUND: f"{_RESIZE_BOUND} if all(finite(input)) else inf",
    _POW_BOUND.format(_POW_ERROR): _POW_BOUND.format(
        f"where(finite({_POW_ERROR}), {_POW_ERROR}, inf)"
    ),
}


def migrate_bound(item: Item) -> Item:
    """The formula of a `bound`, with `inf` written out where a released spec only implied it."""
    is_outdated = isinstance(item.value, str) and item.text() in _BOUNDS
    return replace(item, value=_BOUNDS[item.text()]) if is_outdated else item
