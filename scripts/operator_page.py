"""Print docs/operators.md, from the built-in specs."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from tvcore.model.profiles import Profile
from tvcore.userfiles.spec_sources import built_in_folder
from tvgen.spec.catalog import Catalog
from tvgen.spec.model import Accuracy, GraphSpec, OperandSpec, OperatorSpec, Spec

_HEAD = """\
# Operators

`make docs` writes this page from the specs. Semantics and accuracy are those of TOSA 1.0.2; the
shape operators come from its 1.1 draft, and rows marked "ours" are outside TOSA.
[Fused operators](fused.md) and [Low-bit operators](low-bit.md) define those families.
**A pass here is not Arm's certification**: only Arm's own conformance suite decides that.

Besides its named rules, each operand must have the shape that it is declared with.
A window's `pad` is before and after each axis in turn: top, bottom, left, right.
[Writing specs](specs.md) explains the expressions, and [Accuracy](accuracy.md) the bounds.
"""


def page(specs: Iterable[Spec]) -> Iterator[str]:
    specs = sorted(specs, key=lambda spec: (_family(spec), spec.name))
    families = {family: list(members) for family, members in groupby(specs, _family)}
    yield _HEAD
    yield "| family | operators |\n|---|---|"
    for family, members in families.items():
        names = dict.fromkeys(spec.name for spec in members)
        yield f"| {family} | {', '.join(f'[{name}](#{name})' for name in names)} |"
    for family, members in families.items():
        yield f"\n## The {family} family"
        for spec in members:
            yield from _section(spec)


def _attribute(spec: OperatorSpec, name: str) -> str:
    type = spec.attribute_types.get(name, "number")
    return f"`{name}` ({type if isinstance(type, str) else ', '.join(type)})"


def _family(spec: Spec) -> str:
    return spec.place.path.parent.name.replace("_", "-")


def _section(spec: Spec) -> Iterator[str]:
    path = spec.place.path.relative_to(built_in_folder()).as_posix()
    yield f"\n### {spec.name}\n\n{spec.summary} ([spec](../specs/{path}))\n"
    yield f"- **Types:** {'; '.join(_types(spec))}"
    if isinstance(spec, GraphSpec):
        graphs = (spec.main, *spec.graphs.values())
        ops = sorted({step.op for graph in graphs for step in graph.steps})
        yield f"- **Operators:** {', '.join(ops)}"
        return
    assert isinstance(spec, OperatorSpec)
    lines = {
        "Inputs": [_operand(each) for each in spec.inputs],
        "Outputs": [_operand(each) for each in spec.outputs],
        "Attributes": [_attribute(spec, name) for name in spec.attrs],
        "Rules": [f"{name} `{rule.text}`" for name, rule in spec.rules.items()],
        "Needs": [f"{name} if `{when.text}`" for name, when in spec.needs.items()],
        "Accuracy": [
            *(_accuracy(each) for each in spec.accuracy if not (each.is_derived or each.is_exact)),
            "else exact" if spec.accuracy else "exact",
        ],
    }
    if any(accuracy.is_exact for accuracy in spec.accuracy):
        lines["Accuracy"] = ["exact, and no subnormal is flushed"]
    if spec.is_derived:
        lines["Accuracy"] = ["[derived](derived.md) from its formula"]
    for label, parts in lines.items():
        if parts:
            yield f"- **{label}:** {'; '.join(parts)}"


def _types(spec: Spec) -> Iterator[str]:
    by_profile: dict[Profile, list[str]] = {}
    for row in spec.rows:
        by_profile.setdefault(row.profile, []).append("/".join(map(str, row.values.values())))
    if names := "/".join(spec.rows[0].values):
        yield f"`{names}`"
    for profile, rows in by_profile.items():
        needed = " or ".join("+".join(each) for each in profile) or "ours"
        yield f"{', '.join(rows) or 'shape'} ({needed})"


def _operand(operand: OperandSpec) -> str:
    text = operand.text.partition(" = ")[0]
    return f"`{operand.name}: {text}`{' (constant)' * bool(operand.value)}"


def _accuracy(accuracy: Accuracy) -> str:
    if accuracy.dot_product:
        text = f"a dot product of `{accuracy.dot_product.length.text}` terms"
    elif accuracy.bound:
        text = f"within `{accuracy.bound.text}`"
        text += "".join(f", where `{name} = {each.text}`" for name, each in accuracy.let.items())
    else:
        assert accuracy.ulp
        inward, outward = accuracy.ulp
        text = f"within {outward:g} ulp" if outward else "exact but for the sign of zero"
        text += f" ({inward:g} toward zero)" * (inward != outward)
    text += ", and exact at zeros and infinities" * accuracy.exact_at_specials
    text += ", and no subnormal is flushed" * (not accuracy.may_flush)
    text += f" under `--precision {accuracy.precision}`" * bool(accuracy.precision)
    text += "".join(f", and `{name}` may pick any equal value" for name in accuracy.ties)
    return f"if `{accuracy.when.text}`, {text}" if accuracy.when else f"for floats, {text}"


if __name__ == "__main__":
    print("\n".join(page(Catalog.open([]).select([]))))
