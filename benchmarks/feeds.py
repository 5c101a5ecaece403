"""CPU microseconds a message on the HL7 path, beside the `hl7` package.

Run `python -m benchmarks.feeds`. The messages are a simulated ward's.
"""

import gc
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from statistics import median
from time import process_time

import hl7 as package

from streams.cohorts.simulation import simulate
from streams.feeds import hl7
from streams.feeds.hl7_writer import to_hl7
from streams.feeds.intake import Intake
from streams.feeds.site import Site

ROUNDS = 7
MESSAGES = 2000


def with_the_package(raw: bytes) -> object:
    rows = [row for row in package.parse(raw.decode()) if row[0][0] == "OBX"]
    return [(row.extract_field(1, 3), row.extract_field(1, 5)) for row in rows]


def with_the_reader(raw: bytes) -> object:
    """The same work: split every segment, and unescape each observation's code and value."""
    rows = map(hl7.fields, hl7.segments(hl7.decode(raw, "utf-8")))
    return [(hl7.first(row[3]), hl7.first(row[5])) for row in rows if row[0] == "OBX"]


def microseconds(work: Callable[[bytes], object], messages: Sequence[bytes]) -> float:
    start = process_time()
    for raw in messages:
        work(raw)
    return (process_time() - start) / len(messages) * 1e6


def main() -> None:
    ward = simulate(40, 4, end=datetime(2026, 3, 2, tzinfo=UTC))
    written = [(event.kind, to_hl7(event)[1]) for batch in ward.events() for event in batch]
    mixed = [raw for _, raw in written]
    sample = mixed[-MESSAGES:]
    assert list(map(with_the_package, sample)) == list(map(with_the_reader, sample))
    gc.freeze()

    rounds = [
        {
            "`hl7` package, parse and fields": microseconds(with_the_package, sample),
            "reader, the same work": microseconds(with_the_reader, sample),
            "intake, bytes to events": microseconds(Intake(Site()).read, mixed),
        }
        | {
            f"  {kind} messages": microseconds(
                Intake(Site()).read, [raw for of, raw in written if of == kind][:MESSAGES]
            )
            for kind in ("map", "alarm", "lab", "stay")
        }
        for _ in range(ROUNDS)
    ]
    for name in rounds[0]:
        times = [one[name] for one in rounds]
        print(f"{name:34}{median(times):8.1f}  ({min(times):.1f} to {max(times):.1f})")


if __name__ == "__main__":
    main()
