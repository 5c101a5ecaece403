"""How long each fault holds up scoring at 1,000 beds: `python -m tests.chaos.recovery`."""

import random
import tempfile
import time
from collections import deque
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event, Thread

import msgspec

from streams.events import Alarm, Pressure
from streams.kafka import clients
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import create_topics
from streams.kafka.worker.settings import WorkerSettings
from tests.brokers.apache import ApacheKafka
from tests.brokers.fixtures import Broker
from tests.chaos.cluster import Cluster
from tests.kafka.worker.harness import caught_up, committed, publish, until

PATIENTS = [f"patient-{bed}" for bed in range(1000)]
FAULTS = ("join", "leave", "kill -9", "wiped folder", "pause", "refused scores", "broker restart")


def a_days_history(rng):
    """Enough to give every patient a state of full size: 24 h of pressures, and 288 alarms."""
    for minutes in range(24 * 60, 0, -5):
        then = datetime.now(UTC) - timedelta(minutes=minutes)
        for patient in PATIENTS:
            yield Alarm(patient, then, rng.choice(["HR_HIGH", "RESP_HIGH", "SPO2_LOW"]), 100.0)
            yield Pressure(patient, then, round(rng.gauss(85, 3), 1))


class LiveWard:
    """Every bed sends a pressure each second, and the time until it is committed is watched."""

    def __init__(self, broker):
        self.longest_wait, self.waiting = 0.0, deque()
        self._broker, self._closed = broker, Event()
        self._threads = [Thread(target=self._feed), Thread(target=self._watch)]
        for thread in self._threads:
            thread.start()

    def settle(self):
        """Wait until a reading sent from now on has been committed."""
        now = time.monotonic()
        until(lambda: any(sent > now + 1 for sent, _ in list(self.waiting)[:1]), "a catch-up")

    def close(self):
        self._closed.set()
        for thread in self._threads:
            thread.join()

    def _feed(self):
        topic, ends, rng = self._broker.topics.map, {}, random.Random(0)

        def delivered(_, message):
            ends[topic, message.partition()] = message.offset() + 1

        producer = clients.producer(self._broker.settings, {"on_delivery": delivered})
        while not self._closed.wait(1 - time.time() % 1):
            now, sent = datetime.now(UTC), time.monotonic()
            for patient in PATIENTS:
                reading = Pressure(patient, now, round(rng.gauss(85, 3), 1))
                producer.produce(topic, msgspec.json.encode(reading), patient)
            producer.flush()
            self.waiting.append((sent, dict(ends)))

    def _watch(self):
        while not self._closed.wait(0.1):
            reached = committed(self._broker, [self._broker.topics.map])
            while self.waiting and all(reached[k] >= end for k, end in self.waiting[0][1].items()):
                sent, _ = self.waiting.popleft()
                self.longest_wait = max(self.longest_wait, time.monotonic() - sent)


def main():
    rng, session = random.Random(0), WorkerSettings().session_seconds
    with tempfile.TemporaryDirectory() as name, ApacheKafka(Path(name) / "broker") as server:
        broker = Broker(KafkaSettings(broker=server.address))
        create_topics(broker.settings)
        publish(broker, a_days_history(rng))
        cluster = Cluster(server, broker, Path(name), "example", rng, session=session)
        with closing(cluster):
            caught_up(broker)
            with closing(LiveWard(broker)) as ward:
                ward.settle()
                for fault in ("none", *FAULTS):
                    ward.longest_wait = 0.0
                    cluster.faults().get(fault, lambda: time.sleep(5))()
                    cluster.await_progress()
                    ward.settle()
                    print(f"{fault}: the longest wait was {ward.longest_wait:.1f} s", flush=True)
            found = [line["seconds"] for w in cluster.started for line in w.logged("Recovered")]
            print(f"Reading state back took {max(found):.1f} s at most.")


if __name__ == "__main__":
    main()
