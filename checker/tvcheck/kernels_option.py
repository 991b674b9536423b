"""The option `--kernels`, and the choice between it and `--backend`."""

import click
from click.core import ParameterSource

kernels_option = click.option(
    "--kernels",
    metavar="DIR",
    help="Check your own OpenCL kernels: .cl files, each with a YAML file beside it.",
)


def chosen_backend(backend: str | None, kernels: str | None) -> str:
    """The backend that `--backend` or `--kernels` names. One that was typed beats a default."""
    if backend is not None and kernels is not None:
        source = click.get_current_context().get_parameter_source
        typed = [
            name for name in ("backend", "kernels") if source(name) is ParameterSource.COMMANDLINE
        ]
        if len(typed) != 1:
            raise click.UsageError("--kernels DIR is a backend of its own; leave out --backend")
        kernels = kernels if typed == ["kernels"] else None
    if kernels is not None:
        return f"kernels:{kernels}"
    if backend is None:
        raise click.UsageError("give --backend BACKEND or --kernels DIR; --init writes a starter")
    return backend
