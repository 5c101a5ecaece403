"""One chaos run: feed a ward, inflict faults one after another, and judge the topics."""

import random
import time
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from streams.models import load_models, save_models, with_threshold
from tests.brokers.fixtures import Broker
from tests.chaos.cluster import Cluster
from tests.chaos.feeder import Feeder
from tests.chaos.verdict import Expected, Harm
from tests.kafka.worker.harness import alerts, caught_up, configure, until

# The ward's few alarms would seldom reach the example model's own threshold.
CODE_BLUE_THRESHOLD = 0.005
LAST_TICKS_SECONDS = 20
# The broker compacts all the while, so that recovery meets logs with holes in them.
EAGER_COMPACTION = {"segment.ms": 3000, "min.cleanable.dirty.ratio": 0.01}


@dataclass
class Report:
    events: int
    alerts: int
    repeats: int
    depositions: int
    compacted: int
    harm: Harm


def run_chaos(server, folder, seed, faults, *, hl7, broken_order=False, say=lambda line: None):
    """`faults` is a list of their names, or how many to draw: every kind, before any again."""
    rng, broker = random.Random(seed), Broker.at(server.address)
    for topic in broker.topics.changelogs:
        configure(broker, topic, EAGER_COMPACTION)
    hypotension, code_blue = load_models("example")
    models = hypotension, with_threshold(code_blue, CODE_BLUE_THRESHOLD)
    save_models(models, folder / "models")
    feeder = Feeder(broker, seed, hl7)
    options = {"hl7": hl7, "broken_order": broken_order}
    with closing(Cluster(server, broker, folder, folder / "models", rng, **options)) as cluster:
        feeder.start()
        kinds = cluster.faults()
        names = islice(_shuffled(kinds, rng), faults) if isinstance(faults, int) else faults
        try:
            cluster.await_progress()
            for number, name in enumerate(names, 1):
                time.sleep(rng.random() / 2)
                began = time.monotonic()
                kinds[name]()
                cluster.await_progress()
                say(f"{number:3} {name}: scoring again after {time.monotonic() - began:.1f} s")
        finally:
            feeder.finish()

        expected = Expected(models, feeder)
        caught_up(broker, raw=[broker.topics.hl7] if hl7 else ())
        # The last alerts come from ticks, which no offset announces.
        deadline = time.monotonic() + LAST_TICKS_SECONDS
        until(lambda: alerts(broker) == expected.alerts or time.monotonic() > deadline, "the ticks")
        for worker in cluster.workers:
            worker.ready().stop()
        return Report(
            events=len(feeder.events),
            alerts=len(expected.alerts),
            repeats=len(broker.read(broker.topics.alerts)) - len(alerts(broker)),
            depositions=sum(len(w.logged("Another worker wrote")) for w in cluster.started),
            compacted=_compacted(broker),
            harm=expected.harm(broker),
        )


def _compacted(broker):
    """How many records the broker has removed from the patients' changelog."""
    records = broker.read(broker.topics.state)
    ends = {record.partition(): record.offset() + 1 for record in records}
    return sum(ends.values()) - len(records)


def _shuffled(kinds, rng):
    while True:
        yield from rng.sample(list(kinds), len(kinds))
