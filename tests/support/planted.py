"""A backend for the tiny suite whose faults are listed in a file, and ways to read a verdict."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

from checking import backend_file, tvcheck

# A fault is found by the first element of the first input, which tells the data sets apart.
SOURCE = """
import json, os, time
import numpy as np
import tvcheck

FAULTS = json.load(open("faults.json"))
FUNCTIONS = {"add": np.add, "sub": np.subtract, "greater": np.greater}

class Planted:
    lost = False
    precision = FAULTS.get("precision")

    def __init__(self):
        with open("starts", "a") as file:
            print(os.getpid(), file=file)

    def prepare(self, node):
        if node.op == "dim":
            return lambda inputs, outputs: outputs[0].fill(len(inputs[0]))
        if node.op not in FUNCTIONS or FAULTS.get(f"{node.op} {node.inputs[0].shape}"):
            raise NotImplementedError("later")

        def kernel(inputs, outputs):
            faults = FAULTS.get(f"{node.op} {inputs[0].shape} {inputs[0].flat[0]}", "").split()
            self.lost |= "lose" in faults
            if self.lost or "raise" in faults:
                raise RuntimeError("broken")
            if "abort" in faults:
                os.abort()
            if "hang" in faults:
                time.sleep(100)
            if "skip" not in faults:
                FUNCTIONS[node.op](*inputs, out=outputs[0])
            for by in (int(fault) for fault in faults if fault.isdigit()):
                outputs[0].flat[0] += by
            if "overrun" in faults:
                around = tvcheck.allocation(outputs[0])
                around.memory[around.offset + outputs[0].nbytes] ^= 1

        return kernel
"""
BACKEND = "--backend", "mine.py:Planted", "--mode", "plain"
REPORTS = "--json=r.json", "--junit=r.xml", "--html=r.html"


def spot(case, data=None):
    """The key of a fault on one data set of a node. With no data set, the node is declined."""
    key = f"{case.op} {case.subject.inputs[0].shape}"
    first = [each.inputs[0].flat[0] for each in case.data if each.name == data]
    return f"{key} {first[0]}" if data else key


def plant(faults):
    """Write the backend and its faults in the current folder."""
    backend_file(Path(), SOURCE)
    Path("faults.json").write_text(json.dumps(faults))


def is_green(junit):
    root = ElementTree.parse(junit).getroot()
    return root.find(".//failure") is None and root.find(".//error") is None


def verdict(*arguments, says=""):
    """Run the command, see that all its reports agree, and give the JSON one."""
    result = tvcheck(*arguments, *REPORTS)
    assert result.exit_code in (0, 1) and says in result.stderr, result.output
    word, report = ("PASS", "FAIL")[result.exit_code], json.loads(Path("r.json").read_text())
    assert result.stdout.splitlines()[-1].startswith(f"{word}: ")
    assert report["verdict"]["word"] == word
    assert report["verdict"]["exit_status"] == result.exit_code
    assert is_green("r.xml") == (word == "PASS")
    page = Path("r.html").read_text()
    assert re.search(r'class="verdict (\w+)">(\w+)', page).groups() == (word.lower(), word)
    return report


def passes(*arguments):
    return verdict(*arguments)["verdict"]["word"] == "PASS"


def reasons(*arguments):
    return "\n".join(verdict(*arguments)["verdict"]["reasons"])
