"""CPU microseconds a message on the HL7 path, beside the `hl7` package."""

from collections.abc import Callable

import hl7 as package

from benchmarks import load
from benchmarks.measure import REPEATS, Spread, cpu_seconds
from streams.feeds import hl7
from streams.feeds.hl7_writer import to_hl7
from streams.feeds.intake import Intake
from streams.feeds.site import Site

MESSAGES = 2000


def with_the_package(raw: bytes) -> object:
    rows = [row for row in package.parse(raw.decode()) if row[0][0] == "OBX"]
    return [(row.extract_field(1, 3), row.extract_field(1, 5)) for row in rows]


def with_the_reader(raw: bytes) -> object:
    """The same work: split every segment, and unescape each observation's code and value."""
    rows = map(hl7.fields, hl7.segments(hl7.decode(raw, "utf-8")))
    return [(hl7.first(row[3]), hl7.first(row[5])) for row in rows if row[0] == "OBX"]


def microseconds_a_message() -> dict[str, Spread]:
    messages = [to_hl7(event)[1] for event in load.ward(40, 60, 240)]
    sample = messages[-MESSAGES:]
    if list(map(with_the_package, sample)) != list(map(with_the_reader, sample)):
        raise RuntimeError("the reader and the hl7 package disagree")
    return {
        "package": _time(lambda: list(map(with_the_package, sample))),
        "reader": _time(lambda: list(map(with_the_reader, sample))),
        "intake": _time(lambda: list(map(Intake(Site()).read, messages))),
    }


def _time(work: Callable[[], list[object]]) -> Spread:
    count = len(work())
    return Spread.of([cpu_seconds(work) / count * 1e6 for _ in range(REPEATS)])
