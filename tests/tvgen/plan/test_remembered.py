import pytest

from tvcore.userfiles.scope import Variable
from tvgen.plan.remembered import Remembered
from tvgen.spec.space import Unchosen


def test_a_function_runs_again_only_for_other_levels_of_what_it_read():
    calls = []

    def levels(scope):
        calls.append(None)
        return repr(scope["size"] if scope["is_wide"] else scope["fixed"])

    def unchosen(_):
        raise Unchosen("size")

    remembered = Remembered(levels, {"fixed": 7}, {"size": Variable(None, unchosen)})
    rows = [(False, 1), (False, 2), (True, 1), (True, 1.0), (True, True), (True, 1)]
    found = [remembered({"is_wide": is_wide, "size": size}) for is_wide, size in rows]
    assert (found, len(calls)) == (["7", "7", "1", "1.0", "True", "1"], 4)
    with pytest.raises(Unchosen) as raised:
        remembered({"is_wide": True})
    assert (raised.value.factor, len(calls)) == ("size", 4)
