"""Settles the options: those that were typed, and defaults from a file for the rest."""

import re
from collections.abc import Collection, Mapping

import click
from click.core import ParameterSource

from tvcheck.cli.options import Options
from tvcheck.cli.settings_file import find_settings_file, settings_elsewhere
from tvcheck.loading import backend_folders, is_same_backend
from tvcore.cli.help import only_one
from tvcore.errors import UserError

_BACKEND_FILE = re.compile(r"\.py(:\w+)?$")
_BACKEND = {"backend", "kernels", "backend_options"}
_RUNNING = _BACKEND | {"device", "sanitize", "modes", "timeout", "cluster", "resume"}
_FROM_RUNS = {"repro", "dump", "experiments", "specs"}
_CASES = {"ops", "text", "profiles", "shard", "rerun_failed"}
_BUILD = {*_BACKEND, "suite", "build", "tier", "ops", "require", "precisions"}
_BUILD |= {"device", "jobs", "no_config", "specs"}
_AUDIT = {"suite", "audit", "no_config", "ops", "text", "profiles", "jobs", "json_path"}


def settle(context: click.Context, unwanted: Collection[str] = (), reason: str = "") -> Options:
    """Fill in the options from the settings file. Refuse typed ones that do not apply."""
    given = context.params
    typed = {
        name for name in given if context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }
    if str(given["suite"]).startswith(("exec:", "kernels:")):
        raise UserError(f"{given['suite']} is no suite; write --backend before it")
    if given["suite"] and _BACKEND_FILE.search(str(given["suite"])):
        if typed & {"backend", "kernels"}:
            both = f"{given['suite']} and {_backend(given)}"
            raise UserError(f"{both} are both backends; leave one out")
        given |= {"backend": str(given["suite"]), "suite": None}
        typed = typed - {"suite"} | {"backend"}
    if not unwanted:
        unwanted, reason = _unwanted(typed, set(given))
    for option in context.command.params:
        is_off = option.name == "experiments" and given["experiments"] == 0
        if option.name in typed and option.name in unwanted and not is_off:
            raise UserError(f"{reason}; leave out {option.opts[0]}")
    only_one("--device", {given["device"], dict(given["backend_options"]).get("device")} - {None})
    if given["no_config"] or not (file := find_settings_file()):
        folders = backend_folders(_backend(given))
        if not given["no_config"] and (unread := settings_elsewhere(folders)):
            raise UserError(
                f"{unread}: settings are read only from the current folder; "
                "run the command in this file's folder, or give --no-config"
            )
        return Options(**given, typed=frozenset(typed))
    decided = (typed - {"backend_options"}) | set(unwanted)
    # The file's options are for the file's backend, if it has one.
    has_two = all(keys & {"backend", "kernels"} for keys in (typed, file.table.keys()))
    if has_two and not is_same_backend(_backend(given), _backend(file.table)):
        decided |= _BACKEND
    if "sanitize" in typed or "device" in dict(given["backend_options"]):
        decided.add("device")
    if typed & {"suite", "tier", "build"}:
        decided |= {"suite", "tier"} - ({"tier"} if "build" in typed else set())
    if "audit" in typed:  # Its report is of another kind.
        decided.add("json_path")
    values, unused = file.values(context, but=decided)
    if "backend_options" in values:
        values["backend_options"] += given["backend_options"]
    return Options(
        **given | values,
        typed=frozenset(typed),
        settings_file=file.path,
        settings_digest=file.digest,
        unused_keys=unused,
    )


def _backend(values: Mapping[str, object]) -> str:
    kernels = values.get("kernels")
    return str(f"kernels:{kernels}" if kernels else values.get("backend")).replace("\0", "")


def _unwanted(typed: set[str], names: set[str]) -> tuple[set[str], str]:
    if "audit" in typed:
        return names - _AUDIT, "--audit runs backends of its own"
    if "build" in typed:
        return names - _BUILD, "--build runs nothing"
    if "merge" in typed:
        others = {"results", "tolerances", "precisions", "fail_fast"}
        return _RUNNING | _FROM_RUNS | _CASES | others, "--merge only joins the shards' results"
    if "results" in typed:
        return _RUNNING | _FROM_RUNS, "--results runs no backend"
    return set(), ""
