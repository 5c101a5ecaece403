"""Pytest fixtures that give a test topics of its own on a real broker."""

import os
import secrets
import subprocess
import sys
from dataclasses import dataclass, replace

import msgspec
import pytest
from confluent_kafka import OFFSET_BEGINNING, KafkaError, TopicPartition

from streams.kafka import clients
from streams.kafka.embedded import PARTITIONS, embedded_broker
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics, create_topics
from streams.settings import variable_name
from tests.brokers.apache import ApacheKafka
from tests.brokers.jars import UnavailableError

CLI = (sys.executable, "-m", "streams.cli")


@dataclass(frozen=True)
class Broker:
    """One test's view of a broker."""

    settings: KafkaSettings

    @classmethod
    def at(cls, address):
        """Create every topic under a new prefix."""
        broker = cls(KafkaSettings(broker=address, topic_prefix=f"test-{secrets.token_hex(4)}"))
        create_topics(broker.settings, partitions=PARTITIONS, raw=[broker.topics.hl7])
        return broker

    @property
    def address(self):
        return self.settings.broker

    @property
    def topics(self):
        return Topics(self.settings.topic_prefix)

    @property
    def env(self):
        """The environment in which a command uses this broker and these topics."""
        values = msgspec.structs.asdict(self.settings).items()
        return os.environ | {variable_name(k): str(v) for k, v in values if v is not None}

    def using(self, **settings):
        """The same, with some settings changed."""
        return replace(self, settings=msgspec.structs.replace(self.settings, **settings))

    def run(self, *arguments, status=0):
        """Run `icu-streams` to its end, and check its exit status."""
        command = [*CLI, *map(str, arguments)]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def read(self, topic):
        """Every message now on a topic, in order within each partition."""
        consumer = clients.consumer(self.settings, {"enable.partition.eof": True})
        unread = set(consumer.list_topics(topic, timeout=30).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unread])
        messages = []
        while unread:
            for message in consumer.consume(10_000, 0.05):
                if message.error() is None:
                    messages.append(message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unread.discard(message.partition())
        consumer.close()
        return messages


@pytest.fixture(scope="session")
def apache_server(tmp_path_factory):
    """The session's one JVM. A test that stops or pauses it must leave it running."""
    try:
        server = ApacheKafka(tmp_path_factory.mktemp("kafka"), secure=True)
    except UnavailableError as reason:
        if os.environ.get("REQUIRE_APACHE_KAFKA") == "1":
            pytest.fail(f"REQUIRE_APACHE_KAFKA=1, but {reason}", pytrace=False)
        pytest.skip(str(reason))
    with server:
        yield server


@pytest.fixture
def apache(request):
    """Set TEST_KAFKA_BROKER to a scratch broker's address to save starting one on each run."""
    running = os.environ.get("TEST_KAFKA_BROKER")
    return Broker.at(running or request.getfixturevalue("apache_server").address)


@pytest.fixture
def embedded():
    with embedded_broker() as address:
        yield Broker.at(address)


@pytest.fixture(params=["embedded", "apache"])
def broker(request):
    return request.getfixturevalue(request.param)
