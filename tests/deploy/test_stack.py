"""Apache Kafka, a worker, the simulated HL7 feed and Prometheus, as the compose file sets them."""

import json
import subprocess
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from streams.events import Pressure
from streams.kafka.settings import KafkaSettings
from tests.brokers import apache
from tests.brokers.fixtures import CLI, Broker
from tests.deploy.programs import DEPLOY, need
from tests.deploy.stack import Stack
from tests.kafka.worker.harness import publish, until

pytestmark = pytest.mark.timeout(600)

MAP_FEED_IS_DEAD = 'ALERTS{alertname="IcuFeedDead", kind="map", alertstate="firing"}'


@pytest.fixture
def stack(tmp_path, monkeypatch, apache_server):
    """`apache_server` is asked for because it knows when to skip."""
    prometheus = need("prometheus --version")
    monkeypatch.setattr(apache, "PROPERTIES", {})
    with Stack(tmp_path) as stack:
        kafka = apache.ApacheKafka(tmp_path / "kafka", properties=stack.kafka_properties())
        kafka.address = stack.local("127.0.0.1:9092")
        stack.enter_context(kafka)
        stack.up_prometheus(prometheus)
        yield stack


def dashboard_queries():
    """Each query as Grafana would send it."""
    for path in (DEPLOY / "grafana" / "dashboards").glob("*.json"):
        for panel in json.loads(path.read_text())["panels"]:
            for target in panel.get("targets", ()):
                yield (
                    target["expr"].replace("$job", "icu-streams").replace("$__rate_interval", "1m")
                )


def publish_a_low_pressure(stack):
    """The simulated ward is random and may raise nothing, but the latency panel needs an alert."""
    broker, now = Broker(KafkaSettings(broker=stack.local("127.0.0.1:9092"))), datetime.now(UTC)
    publish(broker, [Pressure("low", now + timedelta(minutes=n), 45) for n in range(-10, 0)])


def test_the_stack_fills_every_panel_and_stopping_its_feed_fires_the_rule(stack):
    assert stack.up("topics").wait() == 0, stack.log("topics")
    assert not stack.healthy("worker")
    worker = stack.up("worker", ICU_STREAMS_DEAD_MAP_MINUTES="0.2")
    until(lambda: worker.poll() is not None or stack.healthy("worker"), "a healthy worker")
    assert worker.poll() is None, stack.log("worker")
    until(lambda: stack.numbers("icu_streams_partitions > 0"), "a scrape")
    feed = stack.up("feed")
    publish_a_low_pressure(stack)

    empty = set(dashboard_queries())
    assert len(empty) > 30

    def all_filled():
        empty.difference_update([query for query in empty if stack.numbers(query)])
        return not empty

    with suppress(AssertionError):
        until(all_filled, "data in every panel")
    assert not empty
    rules = [rule for group in stack.ask("rules")["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}
    assert stack.numbers("sum(icu_streams_dead_letters_total)") == [0]
    doctor = subprocess.run([*CLI, "doctor"], env=stack.environment("worker"), capture_output=True)
    assert doctor.returncode == 0, doctor.stdout + doctor.stderr

    # Longer than the limit and the rule's wait: while the feed runs, the rule must stay quiet.
    until(lambda: not stack.numbers(f"count_over_time({MAP_FEED_IS_DEAD}[20s])"), "a quiet rule")
    until(lambda: stack.numbers("icu_streams_scores_total offset 20s > 0"), "20 s of feeding")
    assert not stack.numbers(MAP_FEED_IS_DEAD)
    feed.terminate()
    assert feed.wait() == 0, stack.log("feed")
    until(lambda: stack.numbers(MAP_FEED_IS_DEAD), "the dead-feed rule to fire")
    assert stack.healthy("worker")
    worker.terminate()
    assert worker.wait() == 0, stack.log("worker")
