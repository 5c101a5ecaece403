"""Publish a cohort, or a simulated ward as it happens."""

import secrets
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from streams.cohorts.simulation import wards_from
from streams.events import Event, Stay
from streams.feeds.hl7_writer import to_hl7
from streams.kafka import clients
from streams.kafka.pacing import paced
from streams.kafka.publisher import Publisher
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics

# A live ward begins with this much of its past, so that there are scores to see at once.
HEAD_START = timedelta(hours=3)


class Feed:
    """Sends events as JSON to the input topics or, given a raw topic, as HL7 to that."""

    def __init__(self, settings: KafkaSettings, hl7_topic: str | None = None) -> None:
        self._publisher = Publisher(settings, clients.DELIVERY_TIMEOUT)
        self._inputs = Topics(settings.topic_prefix).inputs
        self._hl7_topic = hl7_topic
        # By topic, the records that the broker has acknowledged.
        self.delivered: Counter[str] = Counter()

    def send(self, events: list[Event]) -> None:
        """Returns once all have arrived, so that no topic runs more than a batch ahead."""
        if self._hl7_topic:
            by_topic = {self._hl7_topic: events}
            # Keyed by message id, as an interface engine would.
            for message_id, message in map(to_hl7, events):
                self._publisher.send(self._hl7_topic, message_id, message)
        else:
            by_topic = {
                topic: of_kind
                for kind, topic in self._inputs.items()
                if (of_kind := [event for event in events if event.kind == kind])
            }
            for topic, of_kind in by_topic.items():
                self._publisher.send_keyed(topic, of_kind)
        self._publisher.flush()
        self.delivered.update({topic: len(sent) for topic, sent in by_topic.items()})

    def send_live_ward(self, beds: int) -> None:
        """Until interrupted. Its patients are then discharged, or all would become `no_signal`."""
        admitted: set[str] = set()
        try:
            for events in paced(_endless_ward(beds), speed=1, origin=time.time()):
                _follow_stays(admitted, events)
                self.send(events)
        except KeyboardInterrupt:
            now = datetime.now(UTC)
            self.send([Stay(patient_id, now, "discharge") for patient_id in sorted(admitted)])


def _endless_ward(beds: int) -> Iterator[list[Event]]:
    # Each run has patients of its own, so a restart replays nobody's past.
    for day in wards_from(datetime.now(UTC) - HEAD_START, beds, secrets.randbelow(100_000)):
        yield from day.events()


def _follow_stays(admitted: set[str], events: Iterable[Event]) -> None:
    for event in events:
        if isinstance(event, Stay) and event.action == "admit":
            admitted.add(event.patient_id)
        elif isinstance(event, Stay) and event.action == "discharge":
            admitted.discard(event.patient_id)
