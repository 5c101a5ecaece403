"""The real worker as a child process, and how far it has got."""

import os
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import IO

from confluent_kafka import OFFSET_END, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from streams.errors import InputError
from streams.kafka import clients
from streams.kafka.embedded import PARTITIONS
from streams.kafka.scan import Lane, offsets_at
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics
from streams.kafka.worker.settings import WorkerSettings
from streams.monitoring.metrics import PREFIX
from streams.settings import variable_name

_STOP_SECONDS = 5


class DemoWorker:
    def __init__(
        self,
        settings: KafkaSettings,
        raw_topics: Sequence[str],
        process: "subprocess.Popen[bytes]",
        log: IO[bytes],
        port: int,
    ) -> None:
        self._inputs = Topics(settings.topic_prefix).inputs.values()
        topics = (*raw_topics, *self._inputs)
        self._lanes = [Lane(topic, number) for topic in topics for number in range(PARTITIONS)]
        # It only asks for the group's offsets, and never joins.
        group = {"group.id": WorkerSettings().group_id(settings)}
        self.consumer = clients.consumer(settings, group)
        self._process, self._log, self._port = process, log, port

    def check(self) -> None:
        """Raise, with its last words, if the worker has ended."""
        if self._process.poll() is not None:
            self._log.seek(0)
            said = self._log.read()[-2000:].decode(errors="replace")
            raise InputError(f"The worker ended with status {self._process.returncode}:\n{said}")

    def is_ready(self) -> bool:
        try:
            return self._get("/readyz")[0] == 200
        except OSError:
            return False

    def backlog(self) -> int:
        """The records whose outputs are not yet known to be delivered."""
        # Offsets before ends, so that 0 also covers what the intake made of the last records.
        asked = [TopicPartition(*lane) for lane in self._lanes]
        done = sum(max(p.offset, 0) for p in self.consumer.committed(asked, clients.TIMEOUT))
        ends = offsets_at(self.consumer, dict.fromkeys(self._lanes, OFFSET_END))
        return sum(ends.values()) - done

    def events_published(self) -> int:
        """The records on the four input topics, whether the feed or the worker put them there."""
        ends = offsets_at(self.consumer, dict.fromkeys(self._lanes, OFFSET_END))
        return sum(end for lane, end in ends.items() if lane.topic in self._inputs)

    def counts(self, metric: str, label: str, **only: str) -> Counter[str]:
        """One of the worker's own counters, summed by one label."""
        counts: Counter[str] = Counter()
        for family in text_string_to_metric_families(self._get("/metrics")[1]):
            for sample in family.samples:
                if sample.name == PREFIX + metric and only.items() <= sample.labels.items():
                    counts[sample.labels[label]] += int(sample.value)
        return +counts

    def _get(self, path: str) -> tuple[int, str]:
        with closing(HTTPConnection("127.0.0.1", self._port, clients.TIMEOUT)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()


@contextmanager
def demo_worker(
    settings: KafkaSettings, models: str, raw_topics: Sequence[str]
) -> Iterator[DemoWorker]:
    """Start `icu-streams worker`, and end it however the block is left."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # The user's own settings are for their hospital's Kafka, so none is passed on.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(variable_name(""))}
    ours = {
        "broker": settings.broker,
        "models": models,
        "raw_topics": ",".join(raw_topics),
        "metrics_port": port,
        # Hours pass in a second here, so the clock says nothing of who has fallen silent.
        "wall_clock": "false",
    }
    environment |= {variable_name(name): str(value) for name, value in ours.items()}
    command = [sys.executable, "-P", "-m", "streams.cli", "worker"]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        try:
            worker = DemoWorker(settings, raw_topics, process, log, port)
            with closing(worker.consumer):
                yield worker
        finally:
            _end(process)


def _end(process: "subprocess.Popen[bytes]") -> None:
    try:
        process.terminate()
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        pass
    finally:  # also on a second Ctrl-C
        process.kill()
        process.wait()
