"""A simulated ward, cut into stretches and published as a monitor's gateway would."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, groupby
from math import ceil
from typing import Literal

import msgspec
from msgspec.structs import replace

from benchmarks.peers.work import tagged
from streams.cohorts.simulation import simulate
from streams.engine.engine import Engine
from streams.engine.outputs import Outputs
from streams.events import Event
from streams.feeds.hl7_writer import to_hl7
from streams.kafka import clients
from streams.models import load_models
from tests.brokers.fixtures import Broker

END = datetime(2025, 3, 1, tzinfo=UTC)
_MOST_SIMULATED = 2000
# How a producer batches: as much as it can, or ten records at a time.
BATCHING = {"backlog": {"linger.ms": 100}, "live": {"linger.ms": 100, "batch.num.messages": 10}}

# `topics`: the product's four. `merged`: one, already in order, so a peer need not merge.
Form = Literal["topics", "merged", "hl7"]


@dataclass(frozen=True)
class Stretch:
    """Events, how many scores each gives, and every output of the engine for them."""

    events: list[Event]
    scores_each: list[int]
    scores: list[bytes]
    alerts: list[bytes]


def ward(beds: int, interval: int, minutes: float) -> list[Event]:
    """A very large ward is copies of a smaller one, which is far quicker to simulate."""
    copies = ceil(beds / _MOST_SIMULATED)
    cohort = simulate(beds // copies, minutes / 60, interval=interval, end=END)
    events = list(chain.from_iterable(cohort.events()))
    if copies == 1:
        return events
    return [replace(e, patient_id=f"{e.patient_id}-{n}") for e in events for n in range(copies)]


def stretches(beds: int, interval: int, minutes: int, count: int) -> list[Stretch]:
    """Each ends on an event that is scored, so its last score shows that all of it is done."""
    events, engine = ward(beds, interval, minutes * count + 1), Engine(load_models("example"))
    first, result, pending = events[0].time.timestamp(), [], Stretch([], [], [], [])
    for moment, group in groupby(events, lambda event: event.time.timestamp()):
        out = Outputs()
        for event in group:
            before = len(out.scores)
            engine.apply([event], out)
            pending.events.append(event)
            pending.scores_each.append(len(out.scores) - before)
        pending.scores.extend(map(msgspec.json.encode, out.scores))
        pending.alerts.extend(map(msgspec.json.encode, out.alerts))
        if out.scores and moment >= first + (len(result) + 1) * minutes * 60:
            result.append(pending)
            pending = Stretch([], [], [], [])
    return result[:count]


def publish(broker: Broker, stretch: Stretch, form: Form, batching: str) -> None:
    producer = clients.producer(
        broker.settings, {**BATCHING[batching], "queue.buffering.max.messages": 0}
    )
    for topic, value, key in _records(broker, stretch, form):
        producer.produce(topic, value, key)
    producer.flush()


def _records(broker: Broker, stretch: Stretch, form: Form) -> Sequence[tuple[str, bytes, str]]:
    topics, events = broker.topics, stretch.events
    if form == "hl7":
        return [(topics.hl7, message, key) for key, message in map(to_hl7, events)]
    if form == "merged":
        pairs = zip(events, stretch.scores_each, strict=True)
        return [(topics.map, tagged(event, scores), event.patient_id) for event, scores in pairs]
    return [(topics.inputs[e.kind], msgspec.json.encode(e), e.patient_id) for e in events]
