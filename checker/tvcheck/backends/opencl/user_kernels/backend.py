"""The backend class: it finds the recipe that takes a node, and builds its kernels."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tvcheck.api import SOURCE_ENDINGS, Kernel
from tvcheck.backends.opencl import devices
from tvcheck.backends.opencl.user_kernels.building import Builder
from tvcheck.backends.opencl.user_kernels.macros import macro_gaps
from tvcheck.backends.opencl.user_kernels.poison import poison_of_call
from tvcheck.backends.opencl.user_kernels.recipes import Recipe, read_recipes
from tvcheck.backends.opencl.user_kernels.running import Runner
from tvcheck.backends.opencl.user_kernels.sources import (
    files_of,
    include_folders,
    kernels_set_aside,
    kernels_without_recipe,
    with_included,
)
from tvcheck.backends.opencl.user_kernels.tensors import names_of
from tvcheck.backends.opencl.user_kernels.usage import RecipeUsage
from tvcheck.backends.promises import shared_precision, unpromised
from tvcheck.backends.source_files import files_below
from tvcheck.backends.usage import unused_kernels
from tvcheck.layouts import Layout, stored_node
from tvcheck.results.outcome import UnsupportedMode
from tvcore import Node
from tvcore.model.types import Array
from tvcore.suite.reader import Suite
from tvcore.userfiles.takes import taker


class Kernels:
    """A node that no kernel in the folder takes is unsupported."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._recipes = folder, read_recipes(folder)
        self._launches = [launch for recipe in self._recipes for launch in recipe.launches]
        self.takes = [recipe.takes for recipe in self._recipes]
        self.modes = {"plain", "repeat"}.union(*(each.modes for each in self._recipes))
        self.precision = shared_precision([(each.takes, each.precision) for each in self._recipes])
        self._context = devices.choose()
        self._builder, self._runner = Builder(self._context), Runner(self._context)
        # Built now, an error stops the command before any case has run.
        for launch in self._launches:
            if not launch.defines:
                self._builder.build(launch, ())

    def describe(self) -> str:
        ops = ", ".join(sorted({op for each in self.takes for op in each.ops}))
        return f"{ops} on {devices.describe(self._context.devices[0])}"

    def code_files(self) -> list[Path]:
        """The recipes, their sources, and all that those may include."""
        files = {each.path for each in self._recipes} | {each.source for each in self._launches}
        folders = [folder for launch in self._launches for folder in include_folders(launch)]
        for folder in {self._folder, *folders}:
            files.update(files_below(folder, SOURCE_ENDINGS))
        return sorted(with_included(files))

    def unused_kernels(self, suite: Suite) -> list[str]:
        """Return a sentence for each kernel that the whole suite leaves unchecked, with the reason.

        Nothing is launched.
        """
        uncalled = kernels_without_recipe(self._folder, self._recipes)
        return [*unused_kernels(list(map(RecipeUsage, self._recipes)), suite), *uncalled]

    def unchecked_parts(self) -> list[str]:
        macros = macro_gaps(self._recipes)
        return list(dict.fromkeys([*macros, *kernels_set_aside(self._folder, self._recipes)]))

    def layouts(self, node: Node) -> dict[str, Layout] | None:
        with suppress(NotImplementedError):
            return self._recipe(node).layouts
        return None

    def prepare(self, node: Node) -> Kernel:
        recipe = self._recipe(node)
        stored = stored_node(recipe.layouts, node)
        names = names_of(node, stored=stored)
        kernels = [self._builder.build(launch, launch.macros(names)) for launch in recipe.launches]

        def run(inputs: list[Array], outputs: list[Array]) -> None:
            if lacking := unpromised(recipe.modes, inputs, outputs):
                raise UnsupportedMode(f"{recipe.name} does not promise the mode {max(lacking)}")
            placed = names_of(node, [*inputs, *outputs], stored)
            self._runner.run(recipe, kernels, placed, poison_of_call(stored, inputs, outputs))

        return run

    def differences(self, node: Node, inputs: Sequence[Array]) -> Iterator[dict[str, Any]]:
        for difference in self._recipe(node).differences:
            yield from difference.claims(node, inputs)

    def attachments(self, node: Node) -> dict[str, bytes]:
        """For a reproducer: the recipe, its sources with all they include, and their options."""
        recipe = self._recipe(node)
        names, options = names_of(node, stored=stored_node(recipe.layouts, node)), []
        for launch in recipe.launches:
            options += [f"# {launch.entry}"] * (len(recipe.launches) > 1)
            options += [*launch.options, *launch.macros(names)]
        found = {"options.txt": "".join(f"{option}\n" for option in options).encode()}
        sources = [launch.source for launch in recipe.launches]
        included = sorted(path for launch in recipe.launches for path in files_of(launch))
        for path in (recipe.path, *sources, *included):
            name, content = path.name, path.read_bytes()
            while found.setdefault(name, content) != content:  # Another folder has its own.
                name = f"other-{name}"
        return found

    def _recipe(self, node: Node) -> Recipe:
        return self._recipes[taker(self.takes, node)]
