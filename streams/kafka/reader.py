"""Read the alerts topic as it is meant to be read: each alert once, and old news marked."""

from collections import OrderedDict
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from confluent_kafka import Consumer, KafkaError, KafkaException

from streams.events import Alert
from streams.kafka.headers import headers_of
from streams.kafka.records import EPOCH_HEADER, STALE_HEADER

_decode_alert = msgspec.json.Decoder(Alert).decode


class Accepted(NamedTuple):
    """A stale alert is still the patient's status, so show it. But page nobody for it."""

    alert: Alert
    stale: bool


class AlertReader:
    """Drops repeats, and whatever a deposed worker publishes after its successor has spoken.

    It remembers the newest `memory` ids and patients. Repeats come within one recovery of the
    original, so that need only cover the alerts of a few minutes.
    """

    def __init__(self, memory: int = 100_000) -> None:
        self.repeats = self.deposed = self.unreadable = 0
        self._memory = memory
        self._errors: list[KafkaError] = []
        self._ids: OrderedDict[str, int] = OrderedDict()
        self._epochs: OrderedDict[str, int] = OrderedDict()  # by patient

    def poll(self, consumer: Consumer, timeout: float = 0.2) -> list[Accepted]:
        """The new alerts that a consumer of the alerts topic has. Waits only if there are none."""
        if self._errors:
            raise KafkaException(self._errors.pop(0))
        first = consumer.poll(timeout)
        accepted = []
        for message in [] if first is None else [first, *consumer.consume(1000, 0)]:
            if (error := message.error()) is not None:
                self._errors.append(error)  # raised next time, so that no alert goes with it
            else:
                accepted.append(self.accept(message.value(), *headers_of([message])))
        return [each for each in accepted if each is not None]

    def accept(self, value: bytes | None, headers: Iterable[Any] | None) -> Accepted | None:
        """Judge one record, given in its partition's order. None if it is to be dropped."""
        named = dict(headers or ())
        try:
            alert = _decode_alert(value or b"")
            epoch = int(named.get(EPOCH_HEADER) or 0)
        except ValueError:
            self.unreadable += 1
            return None
        newest = max(epoch, self._epochs.get(alert.patient_id, 0))
        self._remember(self._epochs, alert.patient_id, newest)
        if alert.id in self._ids:
            self.repeats += 1
        elif epoch < newest:
            self.deposed += 1
        else:
            self._remember(self._ids, alert.id, epoch)
            return Accepted(alert, named.get(STALE_HEADER) == b"true")
        return None

    def _remember(self, recent: OrderedDict[str, int], key: str, epoch: int) -> None:
        recent[key] = epoch
        recent.move_to_end(key)
        if len(recent) > self._memory:
            recent.popitem(last=False)
