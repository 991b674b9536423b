"""The integration guide and the examples for CI servers, run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from checking import tvcheck
from clusters import loopback_cluster

pytestmark = pytest.mark.tools

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "ci"


def shell(folder, *lines, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-c", "\n".join(lines)],
        cwd=folder,
        env=os.environ | variables | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def project(tmp_path):
    assert tvcheck("--init", "c", tmp_path / "mine").exit_code == 0
    return tmp_path


def assert_passes(report):
    root = ElementTree.parse(report).getroot()
    assert int(root.get("tests")) > len(root.findall(".//skipped"))
    assert (root.get("failures"), root.get("errors")) == ("0", "0")


def test_the_guides_commands_work(tmp_path):
    guide = (ROOT / "docs" / "pipelines.md").read_text()
    blocks = re.findall(r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", guide, re.DOTALL)
    printed = ""
    with loopback_cluster(1) as cluster:
        for name, language, text in blocks:
            if language == "sh":
                printed += shell(tmp_path, text, SCHEDULER=cluster.scheduler_address)
            else:
                (tmp_path / name).write_text(text)
    assert re.search(r"stale +known.yaml:1: \d+ results passed \(Rows with", printed)
    assert re.search(r"\d+ passed, \d+ deselected", printed)
    assert_passes(tmp_path / "report.xml")


def test_the_github_workflows_commands_work(project):
    steps = yaml.safe_load((EXAMPLES / "github.yml").read_text())["jobs"]["conformance"]["steps"]
    install, *others = (step["run"] for step in steps if "run" in step)
    assert install.startswith("pip install")
    shell(project, *others)
    assert_passes(project / "report.xml")


def test_the_gitlab_pipeline_passes_the_suite_by_cache_alone(project, tmp_path_factory):
    """Each job gets a folder of its own, with the artifacts and the cache of earlier ones."""
    pipeline = yaml.safe_load((EXAMPLES / "gitlab.yml").read_text())
    install, *setup = pipeline["default"]["before_script"]
    assert install.startswith("pip install") and setup[0].startswith("tvgen build")
    for job in (each for each in pipeline.values() if "script" in each):
        total, artifacts = job.get("parallel", 1), job["artifacts"]["paths"]
        cache = job.get("cache", pipeline["default"]["cache"])
        assert not set(cache["paths"]) & set(artifacts)
        artifacts += cache["paths"] * ("push" in cache["policy"])
        folders = [tmp_path_factory.mktemp("job") / "project" for _ in range(total)]
        for index, folder in enumerate(folders, 1):
            shutil.copytree(project, folder)
            node = {"CI_NODE_INDEX": str(index), "CI_NODE_TOTAL": str(total)}
            shell(folder, *setup, *job["script"], **pipeline["variables"], **node)
        for folder in folders:
            shell(folder, f"cp -r --parents {' '.join(artifacts)} '{project}'")
    assert_passes(folder / "report.xml")


def test_ctest_runs_the_checker(project):
    shutil.copy(EXAMPLES / "CMakeLists.txt", project)
    shell(project, "cmake -B build", "cmake --build build", "cd build", "ctest --output-on-failure")
    assert_passes(project / "build" / "add.xml")
