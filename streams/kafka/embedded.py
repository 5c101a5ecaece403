"""A broker inside this process, for the demo and for machines without Java.

It is librdkafka's mock cluster. It listens on a loopback port of its own choosing, keeps
everything in memory, drops all but the last 5 MB of a partition, and never compacts.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer
from confluent_kafka.admin import ClusterMetadata

PARTITIONS = 4


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Run the broker, and yield its `HOST:PORT`."""
    host = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    try:
        (broker,) = host.list_topics(timeout=10).brokers.values()
        yield f"{broker.host}:{broker.port}"
    finally:
        host.close()


def is_embedded(cluster: ClusterMetadata) -> bool:
    return (cluster.cluster_id or "").startswith("mockCluster")
