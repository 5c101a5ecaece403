"""From an event's publication to its alert, while a large ward sends once a second."""

import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from threading import Event, Thread
from urllib.request import urlopen

import msgspec
import numpy as np
from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.measure import running
from benchmarks.throughput import WORKER, await_scores
from streams.events import Alarm, Pressure
from streams.kafka import clients
from streams.kafka.embedded import PARTITIONS
from tests.brokers.apache import free_ports
from tests.brokers.fixtures import Broker

BEDS = 5000
SECONDS = 70  # so that the top of a minute, when every bed is scored, is among them
STEPS_A_SECOND = 50
ALARMS_A_BED_DAY = 350


def measure(address: str) -> dict[str, float]:
    """Ten times a second a new patient arrives collapsed, and the same bytes go to a bare topic."""
    broker, random = Broker.at(address), np.random.default_rng(0)
    topics, producer = broker.topics, clients.producer(broker.settings, {"linger.ms": 5})
    sent: dict[bytes, float] = {}
    heard: dict[str, dict[bytes, float]] = {topics.alerts: {}, topics.hl7: {}}
    bytes_sent: Counter[str] = Counter()
    [port], done = free_ports(1), Event()
    env = broker.env | {"ICU_STREAMS_METRICS_PORT": str(port)}

    def send(topic: str, event: Pressure | Alarm) -> None:
        value = msgspec.json.encode(event)
        bytes_sent[topic] += len(value)
        producer.produce(topic, value, event.patient_id)

    def listen() -> None:
        with closing(clients.consumer(broker.settings)) as consumer:
            consumer.assign(
                [TopicPartition(t, n, OFFSET_BEGINNING) for t in heard for n in range(PARTITIONS)]
            )
            while not done.is_set():
                if (message := consumer.poll(0.1)) is not None:
                    heard[message.topic()].setdefault(message.key(), time.monotonic())

    listener = Thread(target=listen, daemon=True)
    listener.start()
    with (
        tempfile.TemporaryDirectory() as folder,
        running(WORKER, env, Path(folder)) as child,
    ):
        for bed in range(BEDS):
            send(topics.map, Pressure(f"bed-{bed}", datetime.now(UTC), 85.0, 125.0, 65.0))
        await_scores(broker, BEDS, child)
        began, cpu_before = time.monotonic(), child.cpu_seconds
        for step in count():
            if time.monotonic() > began + SECONDS:
                break
            time.sleep(max(0.0, began + step / STEPS_A_SECOND - time.monotonic()))
            now = datetime.now(UTC)
            for bed in range(step % STEPS_A_SECOND, BEDS, STEPS_A_SECOND):
                send(topics.map, Pressure(f"bed-{bed}", now, 83.0 + step % 5, 125.0, 65.0))
            for _ in range(random.poisson(BEDS * ALARMS_A_BED_DAY / 86_400 / STEPS_A_SECOND)):
                send(topics.alarms, Alarm(f"bed-{random.integers(BEDS)}", now, "HR_HIGH", 115.0))
            if step % 5 == 0:
                probe = Pressure(f"probe-{step}", now, 40.0)
                sent[probe.patient_id.encode()] = time.monotonic()
                send(topics.map, probe)
                send(topics.hl7, probe)
            producer.poll(0)
        figures = {"cores_used": (child.cpu_seconds - cpu_before) / (time.monotonic() - began)}
        time.sleep(3)
        figures["peak_megabytes"] = child.peak_megabytes
        read = bytes_sent[topics.map] + bytes_sent[topics.alarms]
        figures["changelog_bytes_an_input_byte"] = _metric(port, "changelog_bytes_total") / read
        child.stop()
    done.set()
    listener.join()
    figures["recovery_seconds"] = _recovery_seconds(env, port)
    for name, topic in {"alert": topics.alerts, "round_trip": topics.hl7}.items():
        waits = [1000 * (heard[topic][probe] - at) for probe, at in sent.items()]
        figures |= {f"{name}_p{rank}_ms": float(np.percentile(waits, rank)) for rank in (50, 99)}
    return figures


def _recovery_seconds(env: dict[str, str], port: int) -> float:
    """From a new worker's being assigned the ward to its having every patient back."""
    with tempfile.TemporaryDirectory() as folder, running(WORKER, env, Path(folder)) as child:
        while True:
            time.sleep(0.2)
            child.check()
            with suppress(OSError):  # it is not serving yet
                if seconds := _metric(port, "recovery_seconds_sum"):
                    return seconds


def _metric(port: int, name: str) -> float:
    with urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        families = text_string_to_metric_families(page.read().decode())
    return next(s.value for family in families for s in family.samples if s.name.endswith(name))
