"""Write to Kafka such that no failure passes unseen. Nothing counts until `flush` returns."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import msgspec
from confluent_kafka import KafkaError, KafkaException, Message, Producer

from streams.errors import InputError
from streams.events import Event, Score
from streams.kafka import clients
from streams.kafka.settings import KafkaSettings

encode = msgspec.json.Encoder().encode

# librdkafka's own wait is ten times this, which an alert would pay three times over.
_POLL_SECONDS = 0.001
_PATIENT_POLLS = 100


class Publisher:
    """A write that fails raises `InputError`, then and at every later `flush`."""

    def __init__(self, settings: KafkaSettings, timeout: float) -> None:
        self._failure: InputError | None = None
        common = {
            "message.timeout.ms": round(timeout * 1000),
            # The defaults would wait a minute on a broker that has gone silent, before each retry.
            "socket.timeout.ms": 10_000,
            "request.timeout.ms": 9_000,
            "linger.ms": 50,  # `flush` does not wait for this
            "queue.buffering.max.kbytes": 64 * 1024,
        }
        # A report costs more than a send, so the busy producer reports only failures.
        quiet = {"delivery.report.only.error": True, "on_delivery": self._report}
        self._outputs = clients.producer(settings, common | quiet)
        self._changelogs = clients.producer(settings, common)

    def prepare(self, outputs: Iterable[str], changelogs: Iterable[str]) -> None:
        """Connect and find each topic's leaders now, so that the first alert need not."""
        for producer, topics in ((self._outputs, outputs), (self._changelogs, changelogs)):
            for topic in topics:
                producer.list_topics(topic, timeout=clients.TIMEOUT)

    def send(self, topic: str, key: bytes | str | None, value: bytes | None, **more: Any) -> None:
        self._produce(self._outputs, topic, value, key, **more)

    def send_keyed(self, topic: str, messages: Iterable[Score | Event]) -> None:
        """Send each as JSON, keyed by its patient."""
        produce = self._outputs.produce
        for message in messages:
            try:
                produce(topic, encode(message), message.patient_id)
            except (BufferError, KafkaException):
                self.send(topic, message.patient_id, encode(message))

    def append(
        self,
        topic: str,
        partition: int,
        key: bytes,
        value: bytes | None,
        on_written: Callable[[int | None], None],
    ) -> None:
        """Write to a changelog. During a `flush`, `on_written` is given the record's offset."""
        report = partial(self._report, on_written=on_written)
        self._produce(self._changelogs, topic, value, key, partition, on_delivery=report)

    def flush(self) -> None:
        """Return once the broker has acknowledged all that was sent."""
        for producer in (self._changelogs, self._outputs):
            polls = 0
            while len(producer) and self._failure is None:
                polls += 1
                try:
                    producer.flush(_POLL_SECONDS if polls < _PATIENT_POLLS else 0.1)
                except KafkaException as fatal:
                    self._failure = self._failure or _refusal("its topics", fatal.args[0])
        if self._failure is not None:
            raise self._failure

    def _produce(self, producer: Producer, topic: str, *args: Any, **more: Any) -> None:
        try:
            try:
                producer.produce(topic, *args, **more)
            except BufferError:
                self.flush()
                producer.produce(topic, *args, **more)
        except KafkaException as failure:
            raise _refusal(topic, failure.args[0]) from None

    def _report(
        self,
        error: KafkaError | None,
        message: Message,
        on_written: Callable[[int | None], None] | None = None,
    ) -> None:
        if error is not None:
            self._failure = self._failure or _refusal(message.topic(), error)
        elif on_written is not None:
            on_written(message.offset())


def _refusal(topic: str | None, error: KafkaError) -> InputError:
    # A user who may write to no topic is refused an idempotent producer, which names no topic.
    unclear = error.code() in (KafkaError._FATAL, KafkaError.CLUSTER_AUTHORIZATION_FAILED)
    hint = " Check that this user may write there." if unclear else ""
    return InputError(f"The broker did not take a write to {topic}: {error.str()}.{hint}")
