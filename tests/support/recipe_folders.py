"""Writes a folder for `--kernels`, with one source and one recipe."""

import textwrap

from tvcheck.backends.opencl.user_kernels.backend import Kernels


def write_kernels(folder, source, recipe, **fields):
    """`fields` fill the recipe's places, which are written as `<name>`."""
    recipe = textwrap.dedent(recipe).lstrip()
    for name, value in fields.items():
        assert f"<{name}>" in recipe, name
        recipe = recipe.replace(f"<{name}>", str(value))
    folder.mkdir(exist_ok=True)
    (folder / "k.cl").write_text(source)
    (folder / "k.yaml").write_text(f"{recipe}unchecked: k.cl\n")
    return folder


def kernels(folder, source, recipe, **fields):
    return Kernels(write_kernels(folder, source, recipe, **fields))
