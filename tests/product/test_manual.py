import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("[ep]*/*/README.md")]


def prose(page):
    return re.sub(r"```.*?```|^    .*?$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_within_the_repository_leads_somewhere(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def test_the_findings_page_lists_each_script_once():
    text, folder = (ROOT / "docs/findings.md").read_text(), ROOT / "examples/findings"
    listed = re.findall(r"\(\.\./examples/findings/(\S+)\) \|", text)
    scripts = {*folder.glob("*/*.py"), *folder.glob("*/*.cpp")} - {*folder.glob("*/one_op.py")}
    assert sorted(folder / each for each in listed) == sorted(scripts)
    assert f"finds {len(scripts)} faults" in text
