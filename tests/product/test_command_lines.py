"""What the two commands offer beside their work: help, completion, colour and the schema."""

import json
import os
import pty
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import click
import jsonschema
import pytest
import yaml

from building import tvgen
from checking import backend_file, reported
from tiny_suites import ADD, write_suite
from tvcheck.cli import main as tvcheck_main
from tvgen.cli import main as tvgen_main

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
COMMANDS = {"tvcheck": tvcheck_main} | {f"tvgen {n}": c for n, c in tvgen_main.commands.items()}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_examples_that_use_its_own_options(name):
    command = COMMANDS[name]
    lines = re.findall(rf"^ +{name}\b([^>\n]*)", command.epilog, re.MULTILINE)
    assert lines
    for line in lines:
        command.make_parser(click.Context(command)).parse_args(shlex.split(line))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_names_every_option(name):
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    options = [each for each in COMMANDS[name].params if isinstance(each, click.Option)]
    assert [each.opts for each in options if not any(o in manual for o in each.opts)] == []


@pytest.mark.parametrize("program", ["tvgen", "tvcheck"])
def test_the_version_is_that_of_the_package(program):
    assert version("tvgen") in subprocess.check_output([BIN / program, "--version"], text=True)


@pytest.mark.tools
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("tvgen build --op add,max_p", ["add,max_pool2d"]),
        ("tvgen build --tier sm", ["smoke"]),
        ("tvcheck --backend op", ["opencl"]),
        ("tvcheck --mode plain,str", ["plain,strided"]),
        ("tvcheck --init c mine --op a", ["add"]),
    ],
)
def test_bash_completes_a_line_and_nothing_else_happens(tmp_path, line, offered):
    write_suite(tmp_path / "vectors", [ADD])
    program, words = line.split()[0], line.split()
    script = f"""
        eval "$({program} --completion bash)"
        COMP_WORDS=({line}) COMP_CWORD={len(words) - 1}
        _{program}_completion {program}
        echo "${{COMPREPLY[@]}}"
    """
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    found = subprocess.check_output(["bash", "-c", script], cwd=tmp_path, env=environment)
    assert found.decode().split() == offered
    assert [each.name for each in tmp_path.iterdir()] == ["vectors"]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_the_verdict_has_colour_on_a_terminal_unless_no_color_is_set(tmp_path, no_color):
    command = [BIN / "tvcheck", write_suite(tmp_path / "suite", [ADD]), "--backend", "cpu", "-j1"]
    ours, theirs = pty.openpty()
    subprocess.run(command, stdout=theirs, env=os.environ | {"NO_COLOR": no_color}, check=True)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert "PASS" in shown
    assert ("\x1b[32m" in shown) == ("\x1b" in shown) == (not no_color)


@pytest.mark.parametrize("words", [("--device", "7"), ("--option", "device=7")])
def test_a_device_reaches_the_backend_by_either_option(tmp_path, words):
    source = """
        import os
        def run(node, inputs, device):
            return inputs[0] + inputs[1] + int(device) + int(os.environ["TVCHECK_DEVICE"])
    """
    suite, backend = write_suite(tmp_path / "suite", [ADD]), backend_file(tmp_path, source)
    _, report = reported(tmp_path, suite, "--backend", backend, *words, "--repro", tmp_path / "r")
    assert (report["device"], report["results"][0]["actual"]) == ("7", "25")
    assert report["groups"][0]["reproducer"]["confirmed"]


@pytest.fixture(scope="module")
def schema():
    found = json.loads(tvgen("schema").stdout)
    jsonschema.Draft7Validator.check_schema(found)
    return jsonschema.Draft7Validator(found)


def test_every_spec_in_the_repository_fits_the_schema(schema):
    folders = ("specs", "packs", "examples/own_operator", "examples/own_shapes")
    paths = [path for name in folders for path in (ROOT / name).rglob("*.yaml")]
    assert len(paths) > 100
    assert [p for p in paths if not schema.is_valid(yaml.safe_load(p.read_text()))] == []


@pytest.mark.parametrize("text", ["window: {strides: 2}", "data: [radnom]", "accuracy: {ulps: 1}"])
def test_the_schema_marks_a_mistyped_word(schema, text):
    assert not schema.is_valid(yaml.safe_load(text))
