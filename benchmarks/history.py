"""`replay` from topics, beside a loop that only reads and decodes them."""

import gc
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import msgspec
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from benchmarks import load
from benchmarks.measure import ROUNDS, Spread, cpu_seconds, peak_megabytes
from benchmarks.throughput import BEDS, Throughput
from streams.cli.main import YOUNG_OBJECTS
from streams.engine.engine import Engine
from streams.engine.policy import Policy
from streams.evaluation.recording import record
from streams.events import Alarm, Lab, Pressure, Stay
from streams.kafka import clients
from streams.kafka.embedded import PARTITIONS
from streams.kafka.history import read_events
from streams.models import load_models
from tests.brokers.fixtures import Broker

MINUTES = 40


def measure(address: str, batching: str) -> dict[str, Throughput]:
    broker, [stretch] = Broker.at(address), load.stretches(BEDS, 1, MINUTES, 1)
    load.publish(broker, stretch, "topics", batching)
    events, fresh = len(stretch.events), partial(ProcessPoolExecutor, 1, get_context("spawn"))
    with fresh() as replaying, fresh() as reading:
        sides = {"replay": (replaying, _replay), "read": (reading, _read)}
        turns: dict[str, list[tuple[float, float]]] = {name: [] for name in sides}
        for _, (name, (process, reader)) in product(range(1 + ROUNDS), sides.items()):
            turns[name].append(process.submit(_time, reader, broker, events).result())
    return {
        name: Throughput(Spread.of([rate for rate, _ in timed]), timed[-1][1], events)
        for name, (_, *timed) in turns.items()
    }


def _time(reader: Callable[[Broker, int], None], broker: Broker, count: int) -> tuple[float, float]:
    """Events a CPU-second, and the process's peak megabytes."""
    gc.set_threshold(YOUNG_OBJECTS)
    return count / cpu_seconds(lambda: reader(broker, count)), peak_megabytes(os.getpid())


def _replay(broker: Broker, events: int) -> None:
    batches = read_events(broker.settings, policy=Policy(), tell=print)
    with tempfile.TemporaryDirectory() as folder:
        tally = record(Engine(load_models("example")), batches, Path(folder), in_order=False)
    if tally.events != events:
        raise RuntimeError(f"{tally.events:,} of {events:,} events were replayed")


def _read(broker: Broker, events: int) -> None:
    decoders = {
        broker.topics.inputs[kind.kind]: msgspec.json.Decoder(kind).decode
        for kind in (Pressure, Alarm, Lab, Stay)
    }
    lanes = [TopicPartition(t, n, OFFSET_BEGINNING) for t in decoders for n in range(PARTITIONS)]
    with closing(clients.consumer(broker.settings)) as consumer:
        consumer.assign(lanes)
        while events:
            messages = consumer.consume(10_000, 0.02)
            for message in messages:
                decoders[message.topic()](message.value())
            events -= len(messages)
