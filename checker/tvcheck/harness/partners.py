"""Other prepared nodes, which the mode repeat runs between a case's own runs.

The choice depends on the suite alone, so a case that is rerun by itself meets the same ones.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import islice

from tvcheck.compare.judge import Judge
from tvcheck.harness.adapter import Backend
from tvcheck.harness.calls import Call
from tvcheck.harness.heartbeat import Heartbeat
from tvcore import Node
from tvcore.errors import UserError
from tvcore.model.case import GRAPH, Case, DataSet
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Address, Entry, entries

_SMALLEST = 8
_MOST_ELEMENTS = 1 << 17
# Each costs a worker, and perhaps a timeout, so the search ends after this many.
_MOST_DEATHS = 2


# Calling it runs the node once more.
Partner = Callable[[], object]


class Partners:
    """Finds and prepares partners. One that is unsupported or raises is passed over."""

    def __init__(self, suite: Suite, backend: Backend, heartbeat: Heartbeat) -> None:
        self._suite, self._backend, self._heartbeat = suite, backend, heartbeat
        # The part that holds the case in hand, and the partners that have killed a worker.
        self.part = 0
        self.deadly: frozenset[Address] = frozenset()
        # Those that have been handed out, until the list is cleared.
        self.met: list[Address] = []
        self._useless: set[Address] = set()
        self._first_parts: dict[str, int] = {}
        for number, part in enumerate(suite.parts):
            if part.op != GRAPH:
                self._first_parts.setdefault(part.op, number)
        self._by_types = cache(self._group_by_types)
        self._loaded = lru_cache(maxsize=4 * _SMALLEST)(self._load)
        self._call = lru_cache(maxsize=4 * _SMALLEST)(self._load_call)
        self._reader = lru_cache(maxsize=4)(suite.read)

    def take_from(self, op: str) -> None:
        """Prepare for a case that is not in the suite."""
        self.part = self._first_parts.get(op, 0)

    def of_same_operator(self, case: Case, node: Node) -> Iterator[Partner]:
        """Yield other nodes of the case's operator, each prepared when it is asked for."""
        return self._prepared(islice(self._siblings(case, node), 2 * _SMALLEST))

    def of_other_operators(self, op: str) -> Iterator[Partner]:
        ops = list(self._first_parts)
        own = ops.index(op)
        return self._prepared(
            group[0]
            for other in ops[own + 1 :] + ops[:own]
            for group in self._by_types(self._first_parts[other]).values()
        )

    def _siblings(self, case: Case, node: Node) -> Iterator[Entry]:
        """Yield other cases of the operator. Shared state mixes up the earliest ones most."""
        types = frozenset(operand.type for operand in node.inputs + node.outputs)
        alike, number = self._by_types(self.part).get(types, []), zlib.crc32(case.id.encode())
        if number >> 8 & 3 == 0:  # Scratch memory that a larger node has used holds stale values.
            own = next((at for at, entry in enumerate(alike) if entry.id == case.id), len(alike))
            larger = alike[own + 1 :][:_SMALLEST]
            yield from [entry for entry in larger if entry.elements <= _MOST_ELEMENTS][-1:]
        same = [entry for entry in alike[:_SMALLEST] if entry.id != case.id]
        turn = number % (len(same) or 1)
        same = same[turn:] + same[:turn]
        yield from sorted(
            same, key=lambda entry: self._loaded(entry.address)[0].attrs == node.attrs
        )
        for number, part in enumerate(self._suite.parts):
            if part.op == node.op:
                for group in self._by_types(number).values():
                    yield from (entry for entry in group[:2] if entry.id != case.id)

    def _prepared(self, candidates: Iterable[Entry]) -> Iterator[Partner]:
        deaths = 0
        for address in (entry.address for entry in candidates):
            deaths += address in self.deadly
            if deaths >= _MOST_DEATHS:
                return
            if address in self.deadly or address in self._useless:
                continue
            node = self._loaded(address)[0]
            kernel = self._quietly(address, partial(self._backend.prepare, node))
            if callable(kernel):
                partner = partial(
                    self._quietly, address, partial(self._call(address).invoke, kernel)
                )
                partner()
                if address not in self._useless:
                    self.met.append(address)
                    yield partner

    def _quietly(self, address: Address, action: Partner) -> object:
        self._heartbeat.show("partner", partner=address)
        try:
            return action()
        except (Exception, SystemExit):
            self._useless.add(address)
            return None
        finally:
            self._heartbeat.show()

    def _group_by_types(self, number: int) -> dict[frozenset[str], list[Entry]]:
        """A part's valid cases, from the smallest up, for each set of types."""
        try:
            self._suite.verify([self._suite.parts[number]])
        except UserError:  # Damage to a part that was not selected does not stop the run.
            return {}
        groups: dict[frozenset[str], list[Entry]] = {}
        for entry in sorted(entries(self._suite, number), key=lambda entry: entry.elements):
            if "repeat" in entry.modes:
                groups.setdefault(entry.types, []).append(entry)
        return groups

    def _load(self, address: Address) -> tuple[Node, DataSet]:
        case = self._reader(self._suite.parts[address[0]]).case(address[1])
        assert isinstance(case.subject, Node)
        return case.subject, case.data[-1]

    def _load_call(self, address: Address) -> Call:
        """The buffers of a partner that has just been prepared, and so has its layouts."""
        node, data = self._loaded(address)
        call = Call(node, storage=self._backend.layouts.storage(node))
        call.load(data.inputs, [Judge(expected) for expected in data.outputs], 0)
        return call
