"""A case: what to prepare, and the data sets to run it on."""

from dataclasses import dataclass
from typing import Any

from tvcore.model.expected import Expected
from tvcore.model.node import Graph, Node
from tvcore.model.profiles import Profile
from tvcore.model.types import Array

GRAPH = "graph"
# `tvgen shrink` and `tvgen explore` number their trial cases, as in `add/int32/shape=3#7`.
TRIAL_MARK = "#"


def id_in_a_suite(id: str) -> str:
    """Take a trial's number off an id, so that the trial is run and excused as its case is."""
    start, mark, number = id.rpartition(TRIAL_MARK)
    return start if mark and number.isdigit() else id


def types_in(id: str) -> str:
    """The part of a node's id that names its types. Only its parameters may follow that."""
    return id.partition("/")[2].split("/")[-2:][0]


@dataclass(frozen=True, eq=False)
class DataSet:
    """One array for each input. For a graph, `outputs` has every tensor that a run makes."""

    name: str
    inputs: tuple[Array, ...]
    outputs: tuple[Expected, ...]


@dataclass(frozen=True, eq=False)
class Case:
    """A node or a graph with its data sets, or an invalid node with the rule that it breaks."""

    id: str
    subject: Node | Graph
    params: dict[str, Any]
    profile: Profile
    data: tuple[DataSet, ...] = ()
    # The inputs whose buffer the first output may share.
    inplace: tuple[int, ...] = ()
    # How often a graph is called on each data set; its variables last from call to call.
    calls: int = 1
    rule: str | None = None
    # The freedoms of `--precision` that can widen its bounds, and the keys of those sets of them
    # whose bounds it holds.
    freedoms: tuple[str, ...] = ()
    built_for: tuple[str, ...] = ()
    # The costly modes in which it runs only if `--mode` names them.
    on_request: tuple[str, ...] = ()

    @property
    def op(self) -> str:
        return self.subject.op if isinstance(self.subject, Node) else GRAPH
