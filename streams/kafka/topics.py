"""Every topic's name and configuration, and how to create and inspect them."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import ClusterMetadata, ConfigResource, ResourceType
from confluent_kafka.cimpl import NewTopic

from streams.errors import InputError
from streams.kafka import clients
from streams.kafka.embedded import is_embedded
from streams.kafka.settings import KafkaSettings

DEFAULT_PARTITIONS = 12
HOUR_MS = 3_600_000

# Recovery reads the whole log, so superseded state and its tombstones should go soon.
CHANGELOG_CONFIG = {
    "cleanup.policy": "compact",
    "segment.ms": str(HOUR_MS // 6),
    "delete.retention.ms": str(HOUR_MS),
    "min.cleanable.dirty.ratio": "0.2",
}


class Topics:
    """The names of one deployment's topics."""

    def __init__(self, prefix: str) -> None:
        self.map = f"{prefix}.map"
        self.alarms = f"{prefix}.alarms"
        self.labs = f"{prefix}.labs"
        self.stays = f"{prefix}.stays"
        self.alerts = f"{prefix}.alerts"
        self.scores = f"{prefix}.scores"
        self.shadow_alerts = f"{prefix}.shadow.alerts"
        self.shadow_scores = f"{prefix}.shadow.scores"
        self.dead_letters = f"{prefix}.dead-letters"
        self.state = f"{prefix}.state"
        self.intake_state = f"{prefix}.intake-state"
        # Where `feed` puts HL7 unless told otherwise. A hospital's raw topics are its own.
        self.hl7 = f"{prefix}.hl7"

        # By each event type's `kind`.
        self.inputs = {"stay": self.stays, "lab": self.labs, "alarm": self.alarms, "map": self.map}
        self.outputs = (self.alerts, self.scores, self.shadow_alerts, self.shadow_scores)
        self.changelogs = (self.state, self.intake_state)
        # These must all have the same number of partitions.
        self.by_patient = (*self.inputs.values(), *self.outputs, self.state)
        self.all = (*self.by_patient, self.dead_letters, self.intake_state)


@dataclass(frozen=True)
class TopicState:
    """A topic as the broker has it. `config` is empty where the broker cannot or may not say."""

    partitions: int
    replicas: int
    config: dict[str, str]


def partition_counts(cluster: ClusterMetadata, names: Iterable[str]) -> dict[str, int]:
    """The number of partitions of each topic, or an error that names the missing ones."""
    names = list(names)
    if missing := [name for name in names if name not in cluster.topics]:
        raise InputError(
            f"The broker has no topic {', '.join(missing)}, or this user may not describe it. "
            "`icu-streams topics` creates the product's own; check `topic_prefix` too."
        )
    return {name: len(cluster.topics[name].partitions) for name in names}


def inspect_topics(settings: KafkaSettings, names: Sequence[str]) -> dict[str, TopicState]:
    """Those of the topics that exist. Asking creates none."""
    cluster = clients.reach(settings)
    found = [cluster.topics[name] for name in names if name in cluster.topics]
    configs: dict[str | None, dict[str, str]] = {}
    if found and not is_embedded(cluster):
        admin = clients.admin(settings)
        asked = [ConfigResource(ResourceType.TOPIC, str(topic.topic)) for topic in found]
        answers = admin.describe_configs(asked, request_timeout=clients.TIMEOUT)
        for resource, answer in answers.items():
            if answer.exception() is None:
                configs[resource.name] = {key: e.value for key, e in answer.result().items()}
    return {
        str(topic.topic): TopicState(
            partitions=len(topic.partitions),
            replicas=min((len(p.replicas) for p in topic.partitions.values()), default=0),
            config=configs.get(topic.topic, {}),
        )
        for topic in found
    }


def create_topics(
    settings: KafkaSettings,
    *,
    partitions: int | None = None,
    replicas: int | None = None,
    retention_days: float | None = None,
    raw: Sequence[str] = (),
) -> list[str]:
    """Create the missing topics, `raw` ones too, and return their names. No topic is changed.

    Partitions default to those of the topics already there, replicas to as many as three, and
    retention to the broker's own. The embedded broker has its way with all three.
    """
    topics = Topics(settings.topic_prefix)
    cluster = clients.reach(settings)
    missing = [name for name in (*topics.all, *raw) if name not in cluster.topics]
    partitions = _agreed_partitions(cluster, topics, partitions)
    if is_embedded(cluster):
        # It has no admin requests, but makes a topic when a producer first asks about it.
        producer = clients.producer(settings, {"allow.auto.create.topics": True})
        for name in missing:
            producer.list_topics(name, timeout=clients.TIMEOUT)
    elif missing:
        replicas = replicas or min(3, len(cluster.brokers))
        common = {
            "min.insync.replicas": str(max(1, replicas - 1)),
            "message.timestamp.type": "CreateTime",  # which is how the intake marks old news
        }
        kept = {"retention.ms": str(round(retention_days * 24 * HOUR_MS))} if retention_days else {}
        wanted = [
            NewTopic(
                name,
                1 if name == topics.intake_state else partitions,
                replicas,
                config=common | (CHANGELOG_CONFIG if name in topics.changelogs else kept),
            )
            for name in missing
        ]
        _create(settings, wanted)
    return missing


def _agreed_partitions(cluster: ClusterMetadata, topics: Topics, asked: int | None) -> int:
    counts = partition_counts(cluster, (n for n in topics.by_patient if n in cluster.topics))
    agreed = set(counts.values()) | ({asked} if asked else set())
    if len(agreed) > 1:
        present = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise InputError(
            f"Topics keyed by patient must all have the same number of partitions, but {present}"
            + (f", and {asked} were asked for" if asked else "")
            + ". To change the number, start afresh under another `topic_prefix`."
        )
    return agreed.pop() if agreed else DEFAULT_PARTITIONS


def _create(settings: KafkaSettings, wanted: list[NewTopic]) -> None:
    admin = clients.admin(settings)
    for name, answer in admin.create_topics(wanted, request_timeout=6 * clients.TIMEOUT).items():
        try:
            answer.result()
        except KafkaException as failure:
            error = failure.args[0]
            if error.code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise InputError(f"The broker would not create {name}: {error.str()}") from None
    # Brokers hear of new topics a moment after the controller has answered.
    deadline = time.monotonic() + clients.TIMEOUT
    while time.monotonic() < deadline:
        if {topic.topic for topic in wanted} <= set(clients.reach(settings).topics):
            return
        time.sleep(0.05)
