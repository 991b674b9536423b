"""An outcome as JSON and back, as reports and journals hold it."""

from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from tvcheck.results.extent import Extent
from tvcheck.results.lines import Line
from tvcheck.results.outcome import (
    FAILED,
    PASS,
    Difference,
    Element,
    Evidence,
    Mismatch,
    Outcome,
    Picture,
    Status,
    Symptom,
)

Record = dict[str, Any]
# What reading a record raises if it is not one.
DAMAGE = (KeyError, IndexError, TypeError, ValueError, AttributeError, RecursionError)

_TEXTS = ("message", "data", "phase", "node")
_FLAGS = ("unfinished", "tolerated", "widened", "unjudged")
_INDICES = {"index", "stored_index"}
_BY_MESSAGE: dict[str, Symptom] = {
    **dict.fromkeys(("overrun", "underrun", "padding overwritten", "input changed"), "overrun"),
    "Oclgrind": "sanitizer",
    "unsupported, but required": "unsupported",
}


def encode(outcome: Outcome, is_whole: bool = False) -> Record:
    """With `is_whole`, it also has what only the same run will read: the picture and the lines."""
    record: Record = {"status": outcome.status}
    if outcome is PASS:
        return record
    for name in (*_TEXTS, *_FLAGS, "symptoms", "passes_under", "partners", "known"):
        if value := getattr(outcome, name):
            record[name] = value
    for name, stated in (("difference", outcome.difference), ("claim", outcome.claim)):
        if stated:
            record[name] = stated._asdict()
    if is_whole and outcome.lines:
        record["lines"] = list(map(list, outcome.lines))
    if outcome.extent:
        record["extent"] = outcome.extent.encode()
    if outcome.others:
        record["other_failures"] = [encode(other) for other in outcome.others]
        later = [other.data for other in outcome.others if other.known or other.difference]
        if outcome.excuse and (later := [name for name in later if name != outcome.data]):
            record["later_data"] = list(dict.fromkeys(later))
    if mismatch := outcome.mismatch:
        record |= {"expected": mismatch.first.expected, "actual": mismatch.first.actual}
        record |= asdict(mismatch)
        for element in (record["first"], record["worst"]):
            if not element["nibble"]:
                del element["nibble"]
            if element["stored_index"] is None:
                del element["stored_index"]
    if evidence := outcome.evidence:
        record["evidence"] = {"where": evidence.where, "how": evidence.how, "bits": evidence.bits}
        if is_whole and (picture := evidence.picture):
            record["picture"] = {k: np.asarray(v).tolist() for k, v in vars(picture).items()}
    return record


def decode(record: Record) -> Outcome:
    """Read an outcome, without its excuse: the reader's own settings decide that."""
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
        widened=bool(record.get("widened")),
        unjudged=bool(record.get("unjudged")),
        passes_under=tuple(map(str, record.get("passes_under", ()))),
        evidence=_evidence(record) if "evidence" in record else None,
        partners=tuple((int(part), int(index)) for part, index in record.get("partners", ())),
        claim=Difference(**record["claim"]) if "claim" in record else None,
        symptoms=tuple(record.get("symptoms", ())),
        extent=Extent.decode(record["extent"]) if "extent" in record else None,
        others=tuple(map(decode, record.get("other_failures", ()))),
        unfinished=bool(record.get("unfinished")),
        lines=tuple(Line(*line) for line in record.get("lines", ())),
    )


def migrate(record: Record) -> Record:
    """Add the symptoms to a result from a report with no `verdict`, by reading its message.

    Such a run stopped at a case's first failure, unless that was excused.
    """
    if str(record["status"]) not in FAILED:
        return record
    message, symptoms = str(record.get("message", "")), []
    if record["status"] == "fail":
        symptoms = [symptom for start, symptom in _BY_MESSAGE.items() if message.startswith(start)]
        if "first" in record or "is in range, but" in message:
            is_unwritten = any(record.get(name, {}).get("poison") for name in ("first", "worst"))
            symptoms.append("unwritten" if is_unwritten else "values")
        symptoms = symptoms or ["shape"]
    went_on = record["status"] == "fail" and ("known" in record or "difference" in record)
    later = [
        {"status": "fail", "data": name, "symptoms": symptoms}
        for name in record.get("later_data", ())
    ]
    migrated = {"symptoms": symptoms, "other_failures": later}
    if "difference" in record and symptoms == ["values"] and "graph" not in record.get("phase", ""):
        migrated["claim"], migrated["other_failures"] = record["difference"], []
    return record | migrated | {"unfinished": bool(record.get("data")) and not went_on}


def _mismatch(record: Record) -> Mismatch:
    first, worst = (
        Element(**element | {key: tuple(element[key]) for key in element.keys() & _INDICES})
        for element in (record["first"], record["worst"])
    )
    return Mismatch(record["tensor"], int(record["wrong"]), int(record["total"]), first, worst)


def _evidence(record: Record) -> Evidence:
    signs, picture = record["evidence"], None
    if found := record.get("picture"):
        arrays = (np.array(found[name]) for name in ("expected", "actual", "marks"))
        shape, names, axes, corner = (tuple(found[k]) for k in ("shape", "names", "axes", "corner"))
        picture = Picture(shape, names, axes, corner, found["is_stored"], *arrays)
    return Evidence(dict(signs["where"]), dict(signs["how"]), int(signs["bits"]), picture)
