"""An outcome as JSON and back, as reports and journals hold it."""

from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from tvcheck.results import PASS, Difference, Element, Evidence, Mismatch, Outcome, Picture, Status

Record = dict[str, Any]
# What reading a record raises if it is not one.
DAMAGE = (KeyError, IndexError, TypeError, ValueError, AttributeError, RecursionError)

_TEXTS = ("message", "data", "phase", "node")


def encode(outcome: Outcome, pictures: bool = False) -> Record:
    record: Record = {"status": outcome.status}
    if outcome is PASS:
        return record
    for name in (*_TEXTS, "tolerated", "later_data", "partners"):
        if value := getattr(outcome, name):
            record[name] = value
    if outcome.difference:
        record["difference"] = outcome.difference._asdict()
    if mismatch := outcome.mismatch:
        record |= {"expected": mismatch.first.expected, "actual": mismatch.first.actual}
        record |= asdict(mismatch)
    if evidence := outcome.evidence:
        record["evidence"] = {"where": evidence.where, "how": evidence.how, "bits": evidence.bits}
        if pictures and (picture := evidence.picture):
            record["picture"] = {k: np.asarray(v).tolist() for k, v in vars(picture).items()}
    return record


def decode(record: Record) -> Outcome:
    if record["status"] not in get_args(Status):
        raise ValueError(f"there is no status {record['status']!r}")
    message, data, phase, node = (str(record.get(name, "")) for name in _TEXTS)
    return Outcome(
        record["status"],
        message,
        _mismatch(record) if "tensor" in record else None,
        data,
        phase,
        node,
        tolerated=bool(record.get("tolerated")),
        evidence=_evidence(record) if "evidence" in record else None,
        partners=tuple((int(part), int(index)) for part, index in record.get("partners", ())),
        difference=Difference(**record["difference"]) if "difference" in record else None,
        later_data=tuple(map(str, record.get("later_data", ()))),
    )


def _mismatch(record: Record) -> Mismatch:
    first, worst = (
        Element(**each | {"index": tuple(each["index"])})
        for each in (record["first"], record["worst"])
    )
    return Mismatch(record["tensor"], int(record["wrong"]), int(record["total"]), first, worst)


def _evidence(record: Record) -> Evidence:
    signs, picture = record["evidence"], None
    if found := record.get("picture"):
        arrays = (np.array(found[name]) for name in ("expected", "actual", "wrong"))
        picture = Picture(tuple(found["shape"]), tuple(found["corner"]), *arrays)
    return Evidence(dict(signs["where"]), dict(signs["how"]), int(signs["bits"]), picture)
