"""`--precision`: what a backend declares that it does, beyond what every right kernel may.

A declaration is `NAME` or `OP=NAME`. A *freedom* is one name for one operator, as `OP=NAME`. A
suite stores the bounds for a set of freedoms under a key, which joins them with `+`.
"""

from collections.abc import Collection, Iterable

from tvcore.errors import UserError, unknown
from tvcore.model.case import GRAPH

# The one name that needs no bounds of its own, since the data shows where it applies.
FINITE = "finite"
PRECISIONS = {
    "tf32": "round or cut the factors of products to TF32",
    "bfloat16": "round or cut the factors of products to bfloat16",
    "half": "sum in float16",
    "int8": "quantise the activations of a low-bit product to 8 bits",
    "winograd": "use Winograd's transforms, up to F(4x4, 3x3)",
    FINITE: "assume that no input or result is infinite or NaN",
    "arm": "use the two wider bounds of the TOSA 1.1 draft",
}
# The order in which reports suggest them, by how much each usually lets pass.
NARROWEST_FIRST = (FINITE, "arm", "winograd", "tf32", "half", "bfloat16", "int8")


def read_declarations(words: Iterable[str]) -> tuple[str, ...]:
    """Return each declaration once, in lower case and in order. An unknown name is refused."""
    found = set()
    for word in words:
        op, equals, name = (part.strip() for part in word.rpartition("="))
        if name.lower() not in PRECISIONS:
            raise UserError(unknown("precision", name, PRECISIONS))
        if equals and not op:
            raise UserError(f'"{word}" names no operator; write NAME or OP=NAME')
        if op == GRAPH:
            raise UserError(f'"{word}": {GRAPH} is no operator; name one in it, or write {name}')
        found.add(op + equals + name.lower())
    return tuple(sorted(found))


def op_of(declaration: str) -> str:
    """Return the operator that a declaration or a freedom is for; empty if it is for all."""
    return declaration.rpartition("=")[0]


def name_of(declaration: str) -> str:
    return declaration.rpartition("=")[2]


def key_of(declarations: Collection[str], freedoms: Iterable[str]) -> str:
    """Return the key of those `freedoms` that are declared; empty if none is."""
    return "+".join(
        sorted(each for each in freedoms if each in declarations or name_of(each) in declarations)
    )


def freedoms_in(key: str) -> list[str]:
    return key.split("+") if key else []
