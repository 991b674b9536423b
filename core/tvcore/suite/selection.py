"""Which cases of a suite to run, and which modes apply to each."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from tvcore.errors import NothingRuns, UserError, unknown
from tvcore.model.case import GRAPH, Case
from tvcore.model.interpreter import STRUCTURAL
from tvcore.model.precision import key_of
from tvcore.model.profiles import Profile, selects
from tvcore.suite.reader import Suite
from tvcore.suite.records import Record

TIERS = ("smoke", "standard", "full")
MODES = ("plain", "repeat", "concurrent", "strided", "views", "inplace", "validate")
_NOT_IN_PLACE = tuple(mode for mode in MODES if mode != "inplace")
# From this many elements in all its operands on, a case is run sparingly.
LARGE_CASE = 1 << 16
# Of the cases of one operator and set of types: one in so many is a first call, up to a limit.
_CASES_A_FIRST_CALL, _MOST_FIRST_CALLS = 24, 6

# The number of a part in its suite, and of a case in that part.
Address = tuple[int, int]
# A case and a mode. Each gives one result.
Task = tuple[Address, str]


@dataclass(frozen=True, slots=True)
class Entry:
    """What is known of a case without reading its tensors."""

    address: Address
    id: str
    op: str
    # A graph's operators.
    ops: tuple[str, ...]
    types: frozenset[str]
    elements: int
    modes: tuple[str, ...]
    profile: Profile
    valid: bool = True
    # The type that it is filed under: the first, but for the condition of a select.
    type: str = ""
    # As in `Case`.
    freedoms: tuple[str, ...] = ()
    built_for: tuple[str, ...] = ()
    on_request: tuple[str, ...] = ()
    # Whether its mode concurrent runs in a process where no kernel has been called alone.
    is_first_call: bool = False

    @property
    def usual_modes(self) -> tuple[str, ...]:
        """The modes in which it runs without `--mode`."""
        return tuple(mode for mode in self.modes if mode not in self.on_request)

    def belongs_to(self, op: str) -> bool:
        """Say whether `--op` selects this case by the name `op`."""
        return op == self.op or (op in STRUCTURAL and op in self.ops)

    def is_built_for(self, declarations: Collection[str]) -> bool:
        """Say whether the case holds the bounds that these declarations need, if they need any."""
        return key_of(declarations, self.freedoms) in ("", *self.built_for)


@dataclass(frozen=True)
class Filter:
    ops: tuple[str, ...] = ()
    text: str = ""
    profiles: tuple[str, ...] = ()
    shard: tuple[int, int] = (1, 1)

    @property
    def words(self) -> list[str]:
        """The options that make this selection."""
        given = {
            "--op": ",".join(self.ops),
            "-k": self.text,
            "--profile": ",".join(self.profiles),
            "--shard": "{}/{}".format(*self.shard) * (self.shard != (1, 1)),
        }
        return [f"{option} {value}" for option, value in given.items() if value]


def select(suite: Suite, wanted: Filter) -> tuple[Entry, ...]:
    """Verify the parts that hold the wanted cases, and return those cases in suite order."""
    known = {part.op for part in suite.parts}
    structural = STRUCTURAL.intersection(wanted.ops)
    for op in wanted.ops:
        if op not in known and op not in structural:
            raise NothingRuns(f"{suite.folder}: {unknown('operator', op, known)}")
    ops = {*wanted.ops, *([GRAPH] if structural else [])} or known
    numbers = [number for number, part in enumerate(suite.parts) if part.op in ops]
    suite.verify(suite.parts[number] for number in numbers)

    found = [
        entry
        for number in numbers
        for entry in entries(suite, number)
        if not wanted.ops or any(map(entry.belongs_to, wanted.ops))
    ]
    found = _with_first_calls(found)
    _require(found, f"{suite.folder}: the suite has no such cases; see them with: tvgen list")
    found = [entry for entry in found if selects(wanted.profiles, entry.profile)]
    if wanted.profiles and not any(entry.valid for entry in found) and (suite.takes or not found):
        problem = f"no case belongs to --profile {','.join(wanted.profiles)}"
        if suite.takes:
            problem += " within the kernels' operators and types"
        raise NothingRuns(f"{problem}; name another profile, or none")
    named = [entry for entry in found if wanted.text and entry.id == wanted.text]
    found = named or [entry for entry in found if wanted.text in entry.id]
    within = " ".join(Filter(wanted.ops, profiles=wanted.profiles).words)
    problem = f'no id holds "{wanted.text}"' + f" under {within}" * bool(within)
    _require(found, f"{problem}; shorten -k, or see the ids with: tvgen list")
    index, count = wanted.shard
    share = found[index - 1 :: count]
    _require(share, f"--shard {index}/{count} is empty; use at most {len(found)} shards")
    return tuple(share)


def read_cases(suite: Suite, selected: Iterable[Entry]) -> Iterator[Case]:
    """Read the selected cases with their tensors, in the order given."""
    read = lru_cache(maxsize=1)(suite.read)
    for part, index in (entry.address for entry in selected):
        yield read(suite.parts[part]).case(index)


def entries(suite: Suite, number: int) -> Iterator[Entry]:
    """Yield an entry for each case in one part of the suite."""
    part = suite.parts[number]
    reader = suite.read(part)
    for index in range(part.cases):
        record = reader.record(index)
        subject = record.get("node") or record["graph"]
        operands, modes = subject["inputs"] + subject["outputs"], _modes(record)
        yield Entry(
            (number, index),
            record["id"],
            part.op,
            tuple(record.get("ops", ())),
            frozenset(operand["type"] for operand in operands),
            sum(math.prod(operand["shape"]) for operand in operands),
            modes,
            tuple(map(tuple, record["profile"])),
            "rule" not in record,
            min((operand["type"] for operand in operands), key="bool".__eq__, default=""),
            tuple(record.get("freedoms", ())),
            tuple(record.get("built_for", ())),
            tuple(mode for mode in modes if mode in record.get("on_request", ())),
        )


def _with_first_calls(found: list[Entry]) -> list[Entry]:
    """Mark a few cases of each operator and set of types, evenly spread over their sizes.

    It is given all of an operator's cases, so that no filter or shard changes the choice.
    """
    groups: dict[tuple[str, frozenset[str]], list[Entry]] = {}
    for entry in found:
        if "concurrent" in entry.usual_modes:
            groups.setdefault((entry.op, entry.types), []).append(entry)
    chosen = set()
    for group in groups.values():
        group.sort(key=lambda entry: entry.elements)
        fit = [entry for entry in group if entry.elements < LARGE_CASE] or group[:1]
        count = min(len(fit) // _CASES_A_FIRST_CALL + 1, _MOST_FIRST_CALLS)
        # The largest is among them, since it reaches the most code.
        chosen |= {fit[-1 - number * len(fit) // count].address for number in range(count)}
    return [replace(e, is_first_call=True) if e.address in chosen else e for e in found]


def _modes(record: Record) -> tuple[str, ...]:
    if "rule" in record:
        return ("validate",)
    if "graph" in record:
        return ("plain", "repeat")
    return MODES if record["inplace"] else _NOT_IN_PLACE


def _require(found: list[Entry], complaint: str) -> None:
    if not found:
        raise UserError(complaint)
