"""A log in memory, for trying far more interleavings than a real broker has time for."""

from collections import defaultdict
from dataclasses import dataclass

from streams.kafka.publisher import Publisher
from streams.kafka.worker.changelog import Changelog


@dataclass
class Stored:
    offset: int
    key: bytes
    value: bytes | None
    timestamp: int = 0
    headers: tuple = ()


class Log:
    def __init__(self):
        self.records, self.end = [], 0

    def append(self, key, value, **fields):
        self.records.append(Stored(self.end, key, value, **fields))
        self.end += 1
        return self.end - 1

    def compact(self, before=None):
        """As Kafka does, to the part of the log before an offset. Tombstones there go too."""
        before = self.end if before is None else before
        last = {r.key: r for r in self.records if r.offset < before}
        self.records = [
            r for r in self.records if r.offset >= before or (last[r.key] is r and r.value)
        ]


class MemoryPublisher(Publisher):
    """What is sent lands only on `land` or `flush`, so it can be overtaken or lost."""

    def __init__(self, logs=None):
        self.logs = defaultdict(Log) if logs is None else logs
        self.queued = []

    def send(self, topic, key, value, **fields):
        self.queued.append((topic, key, value, lambda _: None, fields))

    def send_keyed(self, topic, messages):
        for message in messages:
            self.send(topic, message.patient_id, message)

    def append(self, topic, partition, key, value, on_written):
        self.queued.append((topic, key, value, on_written, {}))

    def land(self, count):
        landing, self.queued = self.queued[:count], self.queued[count:]
        for topic, key, value, on_written, fields in landing:
            on_written(self.logs[topic].append(key, value, **fields))

    def flush(self):
        self.land(len(self.queued))


def take_over(logs):
    """Claim and recover the changelog `state`, as a new worker does."""
    publisher = MemoryPublisher(logs)
    changelog = Changelog("state", 0, publisher)
    changelog.claim()
    publisher.flush()
    changelog.restore(logs["state"].records, logs["state"].end)
    return changelog, publisher, changelog.open()
