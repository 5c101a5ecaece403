"""Keep a `Ward` up to date from the topics. No group is joined, so any number may watch."""

import time

import msgspec
from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Message, TopicPartition

from streams.engine.policy import HOUR, Policy
from streams.errors import InputError
from streams.events import Score, Stay
from streams.kafka import clients
from streams.kafka.board.ward import Ward
from streams.kafka.headers import headers_of
from streams.kafka.reader import Accepted, AlertReader
from streams.kafka.scan import STALL_SECONDS, Lane, ended_lane, offsets_at
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics, partition_counts

# Alerts and stays are few and are read whole. Of scores, only this many a partition.
RECENT_SCORES = 20_000
_BATCH = 20_000
_FORGET_SECONDS = Policy().forget_hours * HOUR

_decode_score = msgspec.json.Decoder(Score).decode
_decode_stay = msgspec.json.Decoder(Stay).decode


class Follower:
    def __init__(self, settings: KafkaSettings, *, shadow: bool = False) -> None:
        topics = Topics(settings.topic_prefix)
        self._alerts = topics.shadow_alerts if shadow else topics.alerts
        self._scores = topics.shadow_scores if shadow else topics.scores
        names = (self._alerts, self._scores, topics.stays)
        counts = partition_counts(clients.reach(settings), names)
        self._lanes = [Lane(topic, n) for topic, count in counts.items() for n in range(count)]
        self._consumer = clients.consumer(settings, {"enable.partition.eof": True})
        self._reader = AlertReader()
        self._reached = dict.fromkeys(self._lanes, 0)
        self._forgot_at = time.monotonic()
        self.ward = Ward()
        self._scored_at: float | None = None

        ends = offsets_at(self._consumer, dict.fromkeys(self._lanes, OFFSET_END))
        starts = dict.fromkeys(self._lanes, OFFSET_BEGINNING)
        for lane, end in ends.items():
            if lane.topic == self._scores and end > RECENT_SCORES:
                starts[lane] = end - RECENT_SCORES
        self._consumer.assign([TopicPartition(*lane, start) for lane, start in starts.items()])

    @property
    def quiet_seconds(self) -> float | None:
        """How long ago the newest score was published, if any was."""
        return None if self._scored_at is None else time.time() - self._scored_at

    def poll(self, seconds: float) -> list[Accepted]:
        """Take in what has come, waiting about this long, and return the new alerts."""
        accepted = []
        for message in self._consumer.consume(_BATCH, seconds):
            if message.error():
                if lane := ended_lane(message):
                    self._reached[lane] = message.offset() or 0
            elif message.topic() != self._alerts:
                self._take(message)
            elif alert := self._reader.accept(message.value(), *headers_of([message])):
                self.ward.add_alert(alert.alert, stale=alert.stale)
                accepted.append(alert)
        if time.monotonic() - self._forgot_at > 60:
            self._forgot_at = time.monotonic()
            self.ward.forget_before(self.ward.clock - _FORGET_SECONDS)
        return accepted

    def catch_up(self) -> list[Accepted]:
        """Take in everything published so far."""
        accepted = []
        ends = offsets_at(self._consumer, dict.fromkeys(self._lanes, OFFSET_END))
        deadline = time.monotonic() + STALL_SECONDS
        while any(self._reached[lane] < end for lane, end in ends.items()):
            if time.monotonic() > deadline:
                raise InputError("The alerts and scores could not be read to their end in time.")
            accepted += self.poll(0.1)
        return accepted

    def close(self) -> None:
        self._consumer.close()

    def _take(self, message: Message) -> None:
        try:
            if message.topic() == self._scores:
                self.ward.add_score(_decode_score(message.value() or b""))
                self._scored_at = max(self._scored_at or 0, message.timestamp()[1] / 1000)
            else:
                self.ward.add_stay(_decode_stay(message.value() or b""))
        except (ValueError, RecursionError):
            pass  # The worker makes a dead letter of it.
