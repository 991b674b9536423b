"""Which files of a folder are specs."""

import pytest

from tvcore.errors import UserError
from tvgen.spec.files import find_specs

SPEC = "# Our shapes.\nextends: add\n"


@pytest.mark.parametrize("name", ["b.yam", "b.ymal", "b.yalm", "b.yaml.txt", "b", "deep/b.ym"])
def test_a_spec_with_a_slip_in_its_ending_is_refused(name, tmp_path):
    (tmp_path / "deep").mkdir()
    for file in ("a.yaml", name):
        (tmp_path / file).write_text(SPEC)
    with pytest.raises(UserError, match=f"{name}: only .yaml and .yml"):
        find_specs([tmp_path])


def test_every_spelling_and_linked_folder_is_read_and_backups_are_not(tmp_path):
    specs, other = tmp_path / "specs", tmp_path / "other"
    for folder in (specs, other):
        folder.mkdir()
    for name in ("a.yml", "b.YAML", "a.yml~", "a.yml.bak", "_c.yam", "README.md"):
        (specs / name).write_text(SPEC)
    (specs / "notes.txt").write_text("The op: add is slow.\n")
    (other / "d.yaml").write_text(SPEC)
    (specs / "linked").symlink_to(other)
    (other / "back").symlink_to(specs)
    assert [path.name for path in find_specs([specs])] == ["a.yml", "b.YAML", "d.yaml"]
