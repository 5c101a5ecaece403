"""The checks, in the order in which their faults are best mended."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from confluent_kafka import OFFSET_END, KafkaError, KafkaException, TopicPartition

from streams.engine.model import Model
from streams.engine.policy import HOUR, Policy
from streams.errors import InputError
from streams.feeds.intake import Intake
from streams.kafka import clients
from streams.kafka.doctor import feeds
from streams.kafka.doctor.findings import Finding, duration
from streams.kafka.embedded import is_embedded
from streams.kafka.scan import Lane, offsets_at
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics, inspect_topics
from streams.kafka.worker.checks import check_topics
from streams.kafka.worker.models import Models
from streams.kafka.worker.settings import WorkerSettings
from streams.monitoring.monitor import Monitor
from streams.monitoring.settings import MonitoringSettings

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")

Check = Callable[[], Iterator[Finding]]


@dataclass
class Doctor:
    """Given a worker's settings, it finds what would stop that worker, or leave it blind."""

    kafka: KafkaSettings
    worker: WorkerSettings
    policy: Policy
    monitoring: MonitoringSettings
    intake: Intake
    _models: list[Model] = field(default_factory=list)

    def examine(self) -> Iterator[Finding]:
        yield from _attempt("models", self._check_models)
        # Each of these needs those before it.
        for subject, check in (("broker", self._check_broker), ("topics", self._check_topics)):
            findings = list(_attempt(subject, check))
            yield from findings
            if any(finding.verdict == "FAIL" for finding in findings):
                yield Finding("warn", "the rest", "Not checked until that is mended.")
                return
        yield from _attempt("group", self._check_group)
        yield from _attempt("feeds", self._check_feeds)

    def _check_models(self) -> Iterator[Finding]:
        if not (self.worker.models or self.worker.shadow_models):
            yield Finding("warn", "models", "None were named, so none were checked. Give --models.")
            return
        models = Models(self.worker, Monitor(self.monitoring, tuple, stall_seconds=0))
        self._models = [*models.live, *models.shadows]
        for model in self._models:
            card, role = model.card, "live" if model in models.live else "in shadow"
            if card.data.simulated or card.stand_in:
                source = "simulated patients" if card.data.simulated else "a stand-in outcome"
                advice = f"It learned from {source}: `train` one on this hospital's history."
                yield Finding("warn", "models", f"{model.id} loads, {role}. {advice}")
            else:
                yield Finding("ok", "models", f"{model.id} loads, {role}.")

    def _check_broker(self) -> Iterator[Finding]:
        kafka = self.kafka
        count = len(clients.reach(kafka).brokers)
        yield Finding("ok", "broker", f"{kafka.broker} answers. Brokers in its cluster: {count}.")
        user = f"Signed in as {kafka.sasl_username}" if kafka.sasl_mechanism else "Connected"
        if kafka.encrypted:
            how = "mutual TLS" if kafka.tls_cert_file else "TLS"
            yield Finding("ok", "security", f"{user} over {how}.")
        elif all(address.rpartition(":")[0] in LOOPBACK for address in kafka.addresses):
            yield Finding("ok", "security", f"{user} without TLS, on this machine.")
        else:
            risk = "Patients' data crosses the network in the clear: set `tls`."
            yield Finding("warn", "security", f"{user} without TLS. {risk}")

    def _check_topics(self) -> Iterator[Finding]:
        partitions = check_topics(self.kafka, self.worker)
        yield Finding("ok", "topics", f"All are there. Patients have {partitions} partitions.")
        topics = Topics(self.kafka.topic_prefix)
        read = (*topics.inputs.values(), *self.worker.raw_topics)
        found = inspect_topics(self.kafka, [*read, topics.state, topics.alerts])
        if single := [name for name, topic in found.items() if topic.replicas == 1]:
            risk = "so the loss of one broker loses data. Use 3 replicas for real patients."
            yield Finding("warn", "topics", f"There is one copy of {', '.join(single)}, {risk}")
        for name in read:
            if "compact" in found[name].config.get("cleanup.policy", ""):
                fix = "Set its `cleanup.policy` to `delete`."
                yield Finding(
                    "FAIL", name, f"Compaction removes events before they are read. {fix}"
                )
            kept = int(found[name].config.get("retention.ms", -1)) / 1000
            if 0 <= kept < 24 * HOUR:
                fix = "a longer outage loses events. Raise its `retention.ms`."
                yield Finding("warn", name, f"Records are kept for {duration(kept)}, so {fix}")

    def _check_group(self) -> Iterator[Finding]:
        group, cluster = self.worker.group_id(self.kafka), clients.reach(self.kafka)
        names = (*Topics(self.kafka.topic_prefix).inputs.values(), *self.worker.raw_topics)
        lanes = [TopicPartition(name, n) for name in names for n in cluster.topics[name].partitions]
        # The embedded broker cannot list a group's members.
        idle = not is_embedded(cluster) and self._is_empty(group)
        with closing(clients.consumer(self.kafka, {"group.id": group})) as consumer:
            try:
                read = [n for n in consumer.committed(lanes, clients.TIMEOUT) if n.offset >= 0]
            except KafkaException as failure:
                why = failure.args[0].str()
                yield Finding("warn", "group", f"The broker could not tell of {group}: {why}.")
                return
            if not read:
                yield Finding("warn", "group", f"{group} has read nothing yet.")
                return
            ends = offsets_at(consumer, {Lane(n.topic, n.partition): OFFSET_END for n in read})
        behind = f"{group} is {sum(ends.values()) - sum(n.offset for n in read):,} records behind."
        if idle:
            yield Finding("FAIL", "group", f"{behind} No worker is running: start one.")
        else:
            yield Finding("ok", "group", behind)

    def _is_empty(self, group: str) -> bool:
        """Whether the group is known to have no members. A new cluster cannot say."""
        admin = clients.admin(self.kafka)
        answer = admin.describe_consumer_groups([group], request_timeout=clients.TIMEOUT)[group]
        try:
            return not answer.result().members
        except KafkaException as failure:
            if failure.args[0].code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                raise InputError(f"This user needs the right to read the group {group}.") from None
            return False

    def _check_feeds(self) -> Iterator[Finding]:
        inputs, limits = Topics(self.kafka.topic_prefix).inputs, self.monitoring.silence_limits()
        sampled = feeds.sample(self.kafka, [*self.worker.raw_topics, *inputs.values()])
        for name in self.worker.raw_topics:
            yield from feeds.judge_raw(sampled[name], self.intake)
        for kind, name in inputs.items():
            limit = limits.get(kind)
            yield from feeds.judge_events(sampled[name], kind, limit, self.policy, self._models)
        yield from feeds.judge_clocks(sampled.values())


def _attempt(subject: str, check: Check) -> Iterator[Finding]:
    try:
        yield from check()
    except InputError as error:
        yield Finding("FAIL", subject, str(error))
