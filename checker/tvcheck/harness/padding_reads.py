"""Tells a kernel that relies on zeros in its inputs' padding from one that is simply wrong."""

from collections.abc import Callable, Collection

from tvcheck.compare import padding
from tvcheck.harness.calls import Call
from tvcore.errors import UserError


def explain_padding(call: Call, repeat: Callable[[], bool]) -> str:
    """Return a note for a call with wrong values, if the poison in some padding is their cause.

    Libraries differ on whether padding holds zeros. Where the layout does not say, the kernel can
    be neither passed nor blamed, so a UserError asks. `repeat` makes the call again.
    """
    operands, packings = call.subject.inputs, call.storage.packings
    poisoned = {
        at for at in packings.keys() & range(len(operands)) if padding.is_poisoned(packings[at])
    }
    if not poisoned:
        return ""
    contents = list(map(bytes, call.contents))

    def passes(zeroed: Collection[int]) -> bool:
        call.load(call.inputs, call.judges, call.kind, zeroed)
        return repeat() and not call.examine().failed

    # A race may also go away in a second call, so the failure must come back with the poison.
    is_cause = passes(poisoned) and not passes(()) and list(map(bytes, call.contents)) == contents
    needed = is_cause and (
        [at for at in sorted(poisoned) if not passes(poisoned - {at})] or poisoned
    )
    call.contents = list(contents)
    if not needed:
        return ""
    if unstated := [operands[at].name for at in sorted(needed) if not packings[at].pad]:
        names = " and ".join(dict.fromkeys(unstated))
        raise UserError(
            f"the kernel reads the padding of {names}, and is right only if that holds zeros; "
            f'if its callers see to that, write "{call.storage.texts[unstated[0]]}; pad=0", '
            "and if it should ignore the padding, write pad=any"
        )
    names = " and ".join(dict.fromkeys(operands[at].name for at in sorted(needed)))
    return f"it reads the padding of {names}, and passes if that holds zeros"
