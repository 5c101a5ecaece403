"""Three brokers with three replicas, as a hospital would run them."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from streams.feeds.hl7_writer import to_hl7
from streams.kafka import clients
from tests.brokers.apache import ApacheKafka
from tests.brokers.fixtures import Broker
from tests.kafka.worker.harness import PATIENCE, alerts, caught_up, replayed, until
from tests.kafka.worker.wards import restless_ward

REPLICATED = {"offsets.topic.replication.factor": 3}


@pytest.fixture
def servers(tmp_path, apache_server):
    """The first is also the controller. `apache_server` is asked for so as to skip as it does."""
    with ExitStack() as stack:
        servers = []
        for node in (1, 2, 3):
            properties, first = REPLICATED | {"node.id": node}, servers[0] if servers else None
            server = ApacheKafka(tmp_path / f"broker-{node}", properties=properties, joins=first)
            servers.append(stack.enter_context(server))
        yield servers


def partitions(broker):
    topics = clients.reach(broker.settings).topics.values()
    return [partition for topic in topics for partition in topic.partitions.values()]


def test_scoring_goes_on_unchanged_while_a_leader_is_away(servers, start):
    broker, events = Broker.at(servers[0].address), restless_ward()
    raw, half = broker.topics.hl7, len(events) // 2
    workers = [start(broker, raw_topics=raw).ready() for _ in range(2)]
    producer = clients.producer(broker.settings)
    for node, kill, part in ((2, True, events[:half]), (3, False, events[half:])):
        assert node in {partition.leader for partition in partitions(broker)}
        with ThreadPoolExecutor() as pool:
            for number, event in enumerate(part):
                # Keyed by patient, so that each one's events stay in order whoever is down.
                producer.produce(raw, to_hl7(event)[1], event.patient_id)
                time.sleep(0.003)
                if number == half // 2:
                    pool.submit(servers[node - 1].stop, kill=kill)
        assert producer.flush(PATIENCE) == 0
        caught_up(broker, [raw])
        servers[node - 1].start()
        until(lambda: all(len(p.isrs) == 3 for p in partitions(broker)), "whole replicas")
    assert alerts(broker) == replayed(events)
    assert [worker.process.poll() for worker in workers] == [None, None]
