"""The engine alone: its time an event, and what a patient costs to hold and to store."""

import gc
import tracemalloc

import msgspec

from benchmarks import load
from benchmarks.measure import REPEATS, Spread, cpu_seconds
from benchmarks.throughput import BEDS, INTERVALS
from streams.engine.codec import encode_state
from streams.engine.engine import Engine
from streams.events import Event
from streams.models import load_models


def microseconds_an_event() -> dict[str, Spread]:
    figures = {}
    for rate, minutes in {"second": 15, "minute": 120}.items():
        events = load.ward(BEDS, INTERVALS[rate], minutes)
        for name, size in {"singly": 1, "in_batches": 10_000}.items():
            batches = [events[start : start + size] for start in range(0, len(events), size)]
            times = [_apply(batches) / len(events) * 1e6 for _ in range(1 + REPEATS)]
            figures[f"{rate}_{name}"] = Spread.of(times[1:])
    return figures


def patient_size() -> dict[str, float]:
    """For those who have been in bed a day or more, and so have a whole history."""
    engine, events = Engine(load_models("example")), load.ward(60, 60, 48 * 60)
    Engine(load_models("example")).apply(events[:5000])  # compiled code is not a patient's
    lines = [(type(event), msgspec.json.encode(event)) for event in events]
    tracemalloc.start()
    engine.apply(msgspec.json.decode(line, type=kind) for kind, line in lines)
    engine.patients = {
        name: patient
        for name, patient in engine.patients.items()
        if patient.ended is None and patient.newest - patient.watched_from >= 86_400
    }
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    stored = sum(len(encode_state(patient)) for patient in engine.patients.values())
    count = len(engine.patients)
    return {"memory_kb": held / count / 1000, "stored_kb": stored / count / 1000}


def _apply(batches: list[list[Event]]) -> float:
    apply = Engine(load_models("example")).apply

    def run() -> None:
        for batch in batches:
            apply(batch)

    return cpu_seconds(run)
