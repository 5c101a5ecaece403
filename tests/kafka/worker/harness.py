"""Start real workers, publish to them, and read back what they say."""

import json
import signal
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from subprocess import Popen

import msgspec
from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from prometheus_client.parser import text_string_to_metric_families

from streams.engine.engine import Engine
from streams.kafka import clients
from streams.kafka.reader import AlertReader
from streams.kafka.records import DeadLetter
from streams.kafka.worker.settings import WorkerSettings
from streams.settings import variable_name
from tests.brokers.fixtures import CLI
from tests.engine.fakes import CountModel, LevelModel
from tests.kafka.worker.launcher import Forked, use_simple_models

SIMPLE_MODELS = (LevelModel(), CountModel())
PATIENCE = 150


def until(check, what, timeout=PATIENCE):
    """Poll until `check` gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


class Worker:
    """One worker process. Keyword arguments are settings.

    It calls `prepare` before the command. With None there, it is the command as users start it.
    """

    def __init__(self, broker, folder, prepare=use_simple_models, **settings):
        folder.mkdir(parents=True)
        self.folder = folder
        self._out, self._log = folder.with_suffix(".out"), folder.with_suffix(".log")
        # Most tests' events are from the past, and their silences must not depend on the clock.
        settings = {"metrics_port": 0, "session_seconds": 6, "wall_clock": False} | settings
        variables = {variable_name(name): str(value) for name, value in settings.items()}
        env = broker.env | variables
        with self._out.open("w") as out, self._log.open("w") as log:
            if prepare is None:
                self.process = Popen([*CLI, "worker"], env=env, cwd=folder, stdout=out, stderr=log)
            else:
                self.process = Forked(prepare, env, folder, self._out, self._log)

    @property
    def log(self):
        return self._log.read_text()

    @property
    def is_ready(self):
        return self._out.read_text() == "ready\n"

    def ready(self):
        until(lambda: self.is_ready or self.process.poll() is not None, "the worker to be ready")
        assert self.is_ready, self.log
        return self

    def logged(self, message):
        lines = (json.loads(line) for line in self.log.splitlines() if line.endswith("}"))
        return [line for line in lines if line["message"].startswith(message)]

    def get(self, path):
        port = self.logged("Serving metrics")[0]["port"]
        with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request("GET", path)
            return connection.getresponse().read().decode()

    def metric(self, name, **labels):
        """The sum of the samples whose name ends so, and which have these labels."""
        families = text_string_to_metric_families(self.get("/metrics"))
        samples = (sample for family in families for sample in family.samples)
        found = [s for s in samples if s.name.endswith(name) and labels.items() <= s.labels.items()]
        return sum(sample.value for sample in found)

    def signal(self, number):
        self.process.send_signal(number)

    def stop(self):
        self.signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE) == 0, self.log

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()

    def fails(self, status=2):
        """Wait for the worker to exit by itself, and return the last thing that it said."""
        assert self.process.wait(PATIENCE) == status, self.log
        return self.log.splitlines()[-1]


def publish(broker, events, **options):
    """Send events as a well-behaved producer would. `options` go to each `produce`."""
    records = ((broker.topics.inputs[e.kind], e.patient_id, msgspec.json.encode(e)) for e in events)
    send(broker, records, **options)


def send(broker, records, **options):
    producer = clients.producer(broker.settings)
    for topic, key, value in records:
        producer.produce(topic, value, key, **options)
        if len(producer) > 50_000:
            producer.flush(PATIENCE)
    assert producer.flush(PATIENCE) == 0


def configure(broker, topic, values):
    entries = [
        ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
        for name, value in values.items()
    ]
    admin = clients.admin(broker.settings)
    resource = ConfigResource("topic", topic, incremental_configs=entries)
    admin.incremental_alter_configs([resource])[resource].result()


def minutes_ago(minutes):
    """A record's timestamp."""
    return round((time.time() - minutes * 60) * 1000)


def committed(broker, topics):
    """The workers' committed offset for each partition of these topics."""
    with _watching(broker, topics) as (consumer, lanes):

        def ask():
            with suppress(KafkaException):  # a broker that has just started is no coordinator yet
                return consumer.committed(lanes, timeout=PATIENCE)

        found = until(ask, "the group's coordinator")
        return {(lane.topic, lane.partition): max(lane.offset, 0) for lane in found}


def caught_up(broker, raw=()):
    """Wait until all that is on the raw topics, and then on the input topics, is committed."""
    for topics in filter(None, (raw, broker.topics.inputs.values())):
        with _watching(broker, topics) as (consumer, lanes):
            ends = sum(consumer.get_watermark_offsets(lane, timeout=PATIENCE)[1] for lane in lanes)
        until(lambda t=topics, ends=ends: sum(committed(broker, t).values()) >= ends, "no lag")


@contextmanager
def _watching(broker, topics):
    group = WorkerSettings().group_id(broker.settings)
    with closing(clients.consumer(broker.settings, {"group.id": group})) as consumer:
        known = consumer.list_topics(timeout=PATIENCE).topics
        yield (
            consumer,
            [TopicPartition(t, number) for t in topics for number in known[t].partitions],
        )


def accepted(broker, topic=None):
    """What the documented reader takes from the alerts topic."""
    reader = AlertReader()
    records = broker.read(topic or broker.topics.alerts)
    return list(filter(None, (reader.accept(each.value(), each.headers()) for each in records)))


def alerts(broker, at_least=0, topic=None):
    until(lambda: len(accepted(broker, topic)) >= at_least, f"{at_least} alerts")
    return by_patient(alert for alert, _ in accepted(broker, topic))


def dead_letters(broker):
    records = broker.read(broker.topics.dead_letters)
    return [msgspec.json.decode(record.value(), type=DeadLetter) for record in records]


def replayed(events, models=SIMPLE_MODELS):
    """The alerts that the events raise with no broker, and no tick."""
    return by_patient(Engine(models).apply(events).alerts)


def by_patient(outputs):
    """Each patient's alerts keep their order, which is all the order that a topic has."""
    return sorted(outputs, key=lambda output: (output.patient_id, output.predictor))
