"""Tells a kernel that relies on its inputs' padding from one that is simply wrong."""

from collections.abc import Callable, Collection

from tvcheck.compare import padding
from tvcheck.harness.calls import Call
from tvcore import Node
from tvcore.errors import UserError


def explain_padding(call: Call, repeat: Callable[[], bool]) -> str:
    """Return a note for a call with wrong values, if they depend on the poison in some padding.

    Libraries differ on whether padding holds zeros. Where zeros mend the call and the layout does
    not say, the kernel can be neither passed nor blamed, so a UserError asks. `repeat` makes the
    call again.
    """
    node, packings = call.subject, call.storage.packings
    inputs = packings.keys() & range(len(node.inputs))
    poisoned = {index for index in inputs if padding.is_poisoned(packings[index])}
    if not poisoned or not isinstance(node, Node):
        return ""

    def again(zeroed: Collection[int]) -> tuple[bool, list[bytes]]:
        """Whether the call passes with zeros in those inputs' padding, and its outputs."""
        call.load(call.inputs, call.judges, call.kind, zeroed)
        passes = repeat() and not call.examine().failed
        return passes, list(map(bytes, call.contents))

    def names(indices: Collection[int]) -> str:
        return " and ".join(dict.fromkeys(node.inputs[index].name for index in sorted(indices)))

    contents = list(map(bytes, call.contents))
    is_mended, with_zeros = again(poisoned)
    read: set[int] = set()
    # A race also changes from call to call, so the same values must come back with the poison.
    if with_zeros != contents and again(())[1] == contents:
        read = {index for index in poisoned if again(poisoned - {index})[1] != with_zeros}
        # In a product of integers, zeros on either side will do.
        read = read or poisoned
    call.contents = list(contents)
    if not read:
        return ""
    if not is_mended:
        return f"its result depends on the padding of {names(read)}, which holds poison"
    if unstated := sorted(index for index in read if not packings[index].pad):
        text = call.storage.texts[node.inputs[unstated[0]].name]
        raise UserError(
            f"the kernel for {node.op} reads the padding of {names(unstated)}, and is right only "
            f'if that holds zeros; if its callers see to that, write "{text}; pad=0", '
            "and if it should ignore the padding, write pad=any"
        )
    return f"it reads the padding of {names(read)}, and passes if that holds zeros"
