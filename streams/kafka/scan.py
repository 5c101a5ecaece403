"""Read topics once, up to where they ended at the start. No group is joined, nothing is written."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, NamedTuple

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from streams.errors import InputError
from streams.kafka import clients
from streams.kafka.embedded import is_embedded
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import partition_counts
from streams.progress import progress

Tell = Callable[[str], None]

STALL_SECONDS = 60.0
_BATCH = 20_000
_CONSUMER = {
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    # Small fetches keep partitions abreast, and little is thrown away when one is paused.
    "max.partition.fetch.bytes": 128 * 1024,
    "fetch.max.bytes": 2 * 1024 * 1024,
    "fetch.wait.max.ms": 10,
}
_LEADER_MOVING = (
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
)


class Lane(NamedTuple):
    topic: str
    partition: int


class Scan:
    """One pass over some topics, each from its start or from the Unix time given in `since`.

    With `newest`, only that many offsets at the end of each lane are read.
    """

    def __init__(
        self,
        settings: KafkaSettings,
        topics: Iterable[str],
        tell: Tell,
        since: Mapping[str, float] | None = None,
        newest: int | None = None,
    ) -> None:
        cluster = clients.reach(settings)
        counts = partition_counts(cluster, topics)
        self.lanes = [Lane(topic, n) for topic, count in counts.items() for n in range(count)]
        self._consumer = clients.consumer(settings, _CONSUMER)
        self._tell = tell
        self._paused: set[Lane] = set()

        oldest = offsets_at(self._consumer, dict.fromkeys(self.lanes, OFFSET_BEGINNING))
        self._ends = offsets_at(self._consumer, dict.fromkeys(self.lanes, OFFSET_END))
        self._next = dict(oldest)
        if since and not is_embedded(cluster):  # which cannot find an offset by time
            times = {
                lane: max(0, int(since[lane.topic] * 1000))
                for lane in self.lanes
                if lane.topic in since
            }
            for lane, offset in offsets_at(self._consumer, times).items():
                self._next[lane] = offset if offset >= 0 else self._ends[lane]
        if newest is not None:
            self._next = {n: max(at, self._ends[n] - newest) for n, at in self._next.items()}
        self._cut = {lane: n for lane, n in oldest.items() if 0 < n == self._next[lane]}
        self.unfinished = {lane for lane in self.lanes if self._next[lane] < self._ends[lane]}

    def runs(self) -> Iterator[dict[Lane, list[Message]]]:
        """Each fetch's records, by lane. Lanes leave `unfinished` with their last records."""
        total = sum(self._ends[lane] - self._next[lane] for lane in self.unfinished)
        first_kept: dict[str, int] = {}
        with closing(self._consumer), progress("Reading topics", total) as advance:
            self._consumer.assign([TopicPartition(*n, self._next[n]) for n in self.unfinished])
            heard = time.monotonic()
            while self.unfinished:
                messages = self._consumer.consume(_BATCH, 0.02)
                if messages:
                    runs = self._sort_out(messages)
                    for lane, run in runs.items():
                        if self._cut.get(lane) == self._next[lane]:
                            stamp = run[0].timestamp()[1]
                            first_kept[lane.topic] = max(stamp, first_kept.get(lane.topic, 0))
                        reached = _offset(run[-1]) + 1
                        advance(reached - self._next[lane])
                        self._next[lane] = reached
                    yield runs
                    heard = time.monotonic()
                elif time.monotonic() - heard > STALL_SECONDS:
                    raise InputError("The broker stopped answering before the topics were read.")
        self._tell_of_retention(first_kept)

    def pause(self, lane: Lane) -> None:
        if lane not in self._paused:
            self._paused.add(lane)
            self._consumer.pause([TopicPartition(*lane)])

    def resume(self, lane: Lane) -> None:
        if lane in self._paused and lane in self.unfinished:
            self._paused.remove(lane)
            self._consumer.resume([TopicPartition(*lane)])

    def _sort_out(self, messages: list[Message]) -> dict[Lane, list[Message]]:
        ended = set()
        # Compaction and transactions leave gaps, so a lane's last offset may never be seen.
        if any(map(Message.error, messages)):
            ended = {lane for m in messages if (lane := ended_lane(m))}
            messages = [message for message in messages if not message.error()]
        fetched: dict[Any, list[Message]] = defaultdict(list)
        for topic, of_topic in groupby(messages, Message.topic):
            for partition, run in groupby(of_topic, Message.partition):
                fetched[topic, partition] += run
        runs = {}
        for key, records in fetched.items():
            lane = Lane(*key)
            if _offset(records[-1]) + 1 >= self._ends[lane]:
                ended.add(lane)
                records = [record for record in records if _offset(record) < self._ends[lane]]
            if records:
                runs[lane] = records
        for lane in ended:
            self.unfinished.discard(lane)
            self.pause(lane)
        return runs

    def _tell_of_retention(self, first_kept: dict[str, int]) -> None:
        for topic, lanes in groupby(self._cut, lambda lane: lane.topic):
            text = f"Retention has removed {sum(self._cut[n] for n in lanes):,} records of {topic}"
            if topic in first_kept:
                whole = datetime.fromtimestamp(first_kept[topic] / 1000, UTC)
                text += f", which is whole only as published from {whole:%Y-%m-%d %H:%M} UTC"
            self._tell(f"{text}. The range is cut short if it begins before what is left.")


def offsets_at(consumer: Consumer, times: dict[Lane, int]) -> dict[Lane, int]:
    """Each lane's offset at a time in milliseconds, at `OFFSET_BEGINNING` or at `OFFSET_END`."""
    asked = [TopicPartition(*lane, moment) for lane, moment in times.items()]
    deadline = time.monotonic() + clients.TIMEOUT
    while True:
        try:
            found = consumer.offsets_for_times(asked, timeout=3 * clients.TIMEOUT)
            error = next((each.error for each in found if each.error), None)
        except KafkaException as failure:
            error = failure.args[0]
        if error is None:
            return {Lane(each.topic, each.partition): each.offset for each in found}
        if error.code() not in _LEADER_MOVING or time.monotonic() > deadline:
            raise InputError(f"The topics cannot be read: {error.str()}")
        time.sleep(0.1)


def _offset(message: Message) -> int:
    return message.offset() or 0


def ended_lane(message: Message) -> Lane | None:
    """The lane that this message says is read to its end. Raises if it says that one cannot be."""
    error = message.error()
    # librdkafka looks for the group's coordinator, though it needs nothing of it here.
    if error is None or error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
        return None
    if error.code() == KafkaError._PARTITION_EOF:
        return Lane(str(message.topic()), message.partition() or 0)
    if error.code() == KafkaError._AUTO_OFFSET_RESET:
        raise InputError(
            f"Retention removed records of {message.topic()} while they were being read. "
            "Try again with a later --from."
        )
    raise InputError(f"{message.topic() or 'A topic'} cannot be read: {error.str()}")
