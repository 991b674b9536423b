"""Sets the sizes that a model leaves open."""

import shlex
from collections.abc import Mapping

from tvcore.errors import UserError, unknown


def settle(
    wanted: Mapping[str, str], given: Mapping[str, int], defaults: Mapping[str, int]
) -> dict[str, int]:
    """A size for each name in `wanted`, which says where the model uses that name."""
    for name in given:
        if name not in wanted:
            raise UserError(f"--dim: {unknown('open size', name, wanted)}")
    sizes = {**defaults, **given}
    if missing := [name for name in wanted if name not in sizes]:
        lines = "".join(f"\n  {name}: {wanted[name]}" for name in missing)
        words = shlex.join(word for name in missing for word in ("--dim", f"{name}=N"))
        raise UserError(f"the model leaves sizes open:{lines}\nset them with {words}")
    return {name: sizes[name] for name in wanted}
