"""Finds that a stored suite was built for what a backend once took, and not for what it takes."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tvcore.suite.reader import Suite
from tvcore.userfiles.spec_sources import SPEC_ENDINGS, changed_specs
from tvcore.userfiles.takes import Takes


def digest_of_specs(specs: Mapping[str, str]) -> str:
    """What `--build` notes in a suite, even for a backend that brings no specs."""
    return hashlib.sha256(json.dumps(sorted(specs.items())).encode()).hexdigest()


def misfits(suite: Suite, takes: Sequence[Takes], specs: Mapping[str, str]) -> Iterator[str]:
    """Such a suite would pass over whatever was added, and blame the kernel's own conditions."""
    remedy = f"build it again with --build {suite.folder}, or give --tier to do without it"
    unplanned = [each for each in takes if json.dumps(each.encode()) not in suite.takes]
    # A list of bare names, such as a runtime's, may be tried on another backend's suite.
    has_grown = len(takes) - len(unplanned) == len(suite.takes)
    for kernel in unplanned if suite.takes else ():
        if kernel.is_kernel or has_grown:
            what = kernel.name or f"the kernel of {', '.join(kernel.ops)}"
            yield f"{what} does not take what {suite.folder} was planned for; {remedy}"
    if suite.takes and suite.backend_specs and not takes:
        yield f"{suite.folder} holds only what some kernels take, and this takes more; {remedy}"
    if specs and suite.backend_specs not in ("", digest_of_specs(specs)):
        yield f"the backend's reference or specs have changed since the suite was built; {remedy}"
    elif specs and suite.backend_specs:
        for path in map(Path, changed_specs(suite)):
            if path.suffix not in SPEC_ENDINGS and path.exists():
                yield f"{path}, which a reference uses, has changed since the build; {remedy}"
