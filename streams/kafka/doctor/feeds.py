"""Read the newest records of each feed as the worker would, and judge them."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from confluent_kafka import Message

from streams.engine.model import Model
from streams.engine.policy import MINUTE, Policy
from streams.events import Event
from streams.feeds.intake import Intake
from streams.kafka.doctor.findings import Finding, duration
from streams.kafka.records import read_events
from streams.kafka.scan import Scan
from streams.kafka.settings import KafkaSettings
from streams.kafka.worker.placement import partition_of
from streams.monitoring.drift import Vocabulary

RECORDS_A_PARTITION = 200
MOST_UNKNOWN = 0.25
MOST_SKEW = MINUTE
# The smallest mistake that a wrong zone can make, less a margin.
MOST_DELAY = 25 * MINUTE


@dataclass
class Sample:
    topic: str
    partitions: int = 0
    records: list[Message] = field(default_factory=list)  # as published

    @property
    def age(self) -> float:
        return time.time() - _published(self.records[-1])

    def __str__(self) -> str:
        return f"Sampled {len(self.records):,} records, the last {duration(self.age)} old."


def sample(kafka: KafkaSettings, topics: Sequence[str]) -> dict[str, Sample]:
    samples = {topic: Sample(topic) for topic in topics}
    scan = Scan(kafka, topics, lambda _: None, newest=RECORDS_A_PARTITION)
    for lane in scan.lanes:
        samples[lane.topic].partitions += 1
    for runs in scan.runs():
        for lane, run in runs.items():
            samples[lane.topic].records += run
    for each in samples.values():
        each.records.sort(key=_published)
    return samples


def judge_raw(sample: Sample, intake: Intake) -> Iterator[Finding]:
    if not sample.records:
        yield Finding("warn", sample.topic, "It is empty. Check the bridge that publishes to it.")
        return
    results = [intake.read(record.value(), _published(record)) for record in sample.records]
    kinds = Counter(event.kind for result in results for event in result.events)
    found = ", ".join(f"{count:,} {kind}" for kind, count in sorted(kinds.items()))
    if found:
        yield Finding("ok", sample.topic, f"{sample} Events: {found}.")
    else:
        advice = "`icu-streams codes` shows what they carry."
        yield Finding("warn", sample.topic, f"{sample} They give no events: {advice}")
    # A sample lacks the admissions that say who is in each bed.
    refusals = [r for result in results for r in result.refusals[:1] if r.cause != "unknown_bed"]
    yield from _judge_refusals(sample, refusals)


def judge_events(
    sample: Sample, kind: str, limit: float | None, policy: Policy, models: Iterable[Model]
) -> Iterator[Finding]:
    """`limit` is the silence after which this feed is dead, if it is expected at all."""
    topic, records = sample.topic, sample.records
    fix = "Check what publishes to it: the bridge, or the worker's intake."
    if not records:
        if limit:
            yield Finding("warn", topic, f"It is empty. {fix}")
        return
    if limit and sample.age > limit:
        yield Finding("FAIL", topic, f"{sample} The feed is dead. {fix}")
    else:
        yield Finding("ok", topic, str(sample))

    values, stamps = [r.value() for r in records], [r.timestamp()[1] for r in records]
    batch, refused = read_events(kind, values, stamps, records, policy.ahead_minutes)
    yield from _judge_refusals(sample, [(each.cause, each.detail) for each in refused])
    if batch.items:
        read = list(zip(batch.items, batch.origins, strict=True))
        yield from _judge_placement(sample, read)
        yield from _judge_delay(topic, read)
        yield from _judge_names(topic, batch.items, models)


def judge_clocks(samples: Iterable[Sample]) -> Iterator[Finding]:
    """Kafka does not tell its time, but a record from the future proves that clocks differ."""
    ages = {sample.topic: sample.age for sample in samples if sample.records}
    for topic, age in ages.items():
        if age < -MOST_SKEW:
            yield Finding(
                "FAIL",
                "clocks",
                f"The last record of {topic} is stamped {duration(-age)} in this machine's future. "
                "Synchronise the clocks of its publisher, the brokers and the workers.",
            )
    if ages and min(ages.values()) >= -MOST_SKEW:
        yield Finding("ok", "clocks", "No record is stamped in this machine's future.")


def _judge_refusals(sample: Sample, refusals: Sequence[tuple[str, str]]) -> Iterator[Finding]:
    details = dict(refusals)
    mostly = 2 * len(refusals) >= len(sample.records)
    for cause, count in Counter(cause for cause, _ in refusals).most_common():
        text = f"{count:,} of them would be refused as `{cause}`: {details[cause].rstrip('.')}."
        yield Finding("FAIL" if mostly else "warn", sample.topic, text)


def _judge_placement(sample: Sample, read: list[tuple[Event, Message]]) -> Iterator[Finding]:
    count = sample.partitions
    if astray := sum(partition_of(e.patient_id, count) != r.partition() for e, r in read):
        yield Finding(
            "warn",
            sample.topic,
            f"{astray:,} of them are not in their patient's partition, and must be forwarded. Key "
            "them by `patient_id`, with Java's partitioner or librdkafka's `murmur2_random`.",
        )


def _judge_delay(topic: str, read: list[tuple[Event, Message]]) -> Iterator[Finding]:
    """A wrong zone delays every event; a backlog only some."""
    delay = min(_published(record) - event.time.timestamp() for event, record in read)
    if delay > MOST_DELAY:
        yield Finding(
            "warn",
            topic,
            f"Events are published {duration(delay)} or more after their `time`. Unless this "
            "is history being sent, check `timezone` and the devices' clocks.",
        )


def _judge_names(topic: str, events: list[Event], models: Iterable[Model]) -> Iterator[Finding]:
    for model in models:
        known = Vocabulary(model.card.data).knows(events) if model.follows == "events" else []
        if known.count(False) > MOST_UNKNOWN * len(known):
            yield Finding(
                "warn",
                topic,
                f"{known.count(False) / len(known):.0%} have names that {model.id} never saw. "
                "`icu-streams codes` lists them: map them, or train on this hospital's history.",
            )


def _published(record: Message) -> float:
    return record.timestamp()[1] / 1000
