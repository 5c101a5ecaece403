"""Events a CPU-second through a running stream processor, with its outputs checked."""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from pathlib import Path

import msgspec
from confluent_kafka import OFFSET_BEGINNING, KafkaException, TopicPartition

from benchmarks import installs, load
from benchmarks.load import Form, Stretch
from benchmarks.measure import REPEATS, Child, Spread, running
from benchmarks.peers.work import CHECKPOINT_SECONDS
from streams.events import Alert
from streams.kafka import clients
from streams.kafka.embedded import PARTITIONS
from tests.brokers.fixtures import CLI, Broker

BEDS = 200
INTERVALS = {"second": 1, "minute": 60}
WORKER = (*CLI, "worker", "--models", "example")

_stretches = lru_cache(maxsize=1)(load.stretches)


@dataclass(frozen=True)
class Contender:
    command: Sequence[object]
    form: Form
    # Minutes of the ward in one stretch, for each load: about a second of work or more.
    minutes: dict[str, int]
    env: dict[str, str] = field(default_factory=dict)
    runs_engine: bool = True
    warm_ups: int = 1
    # How often the warm-up is sent. Only a contender that ignores time can take it again.
    laps: int = 1


@dataclass(frozen=True)
class Throughput:
    events_a_cpu_second: Spread
    peak_megabytes: float
    events_a_stretch: int


def worker(minutes: dict[str, int], form: Form = "topics", warm_ups: int = 1) -> Contender:
    settings = {
        "ICU_STREAMS_CHECKPOINT_SECONDS": str(CHECKPOINT_SECONDS),
        # It is frozen while each stretch is published, and must not take that for an outage.
        "ICU_STREAMS_SESSION_SECONDS": "300",
        "ICU_STREAMS_WATCHDOG_SECONDS": "600",
    }
    return Contender(WORKER, form, minutes, settings, warm_ups=warm_ups)


def contenders() -> dict[str, Contender]:
    """The three fastest get the very same events, with a warm-up long enough for Java's JIT."""
    python, long, warm_ups = installs.peers_python(), {"second": 15, "minute": 180}, 5
    bytewax, quix = ([python, "-m", f"benchmarks.peers.on_{name}"] for name in ("bytewax", "quix"))
    java = installs.java_peer()
    faust = [sys.executable, "-m", "benchmarks.peers.on_faust", "worker"]
    return {
        "worker": worker(long, warm_ups=warm_ups),
        "bytewax": Contender(bytewax, "merged", long, warm_ups=warm_ups),
        "kafka_streams": Contender(java, "merged", long, {}, False, warm_ups, laps=5),
        "quix": Contender(quix, "merged", {"second": 3, "minute": 60}),
        "faust": Contender(faust, "merged", {"second": 1, "minute": 8}),
    }


def race(
    address: str,
    entrants: Mapping[str, Contender],
    rate: str,
    batchings: Sequence[str],
    beds: int = BEDS,
    rounds: int = REPEATS,
) -> dict[str, dict[str, Throughput]]:
    """The contenders take turns, so that a slow spell of the machine falls on them all."""
    turns = [*batchings] * rounds
    with ExitStack() as stack:
        runners = {}
        for name, contender in entrants.items():
            count = contender.warm_ups + len(turns)
            stretches = _stretches(beds, INTERVALS[rate], contender.minutes[rate], count)
            runners[name] = _Runner(Broker.at(address), contender, stretches, stack)
        for runner in runners.values():
            runner.child.freeze()
        for batching, runner in product(turns, runners.values()):
            runner.take_turn(batching)
        return {name: runner.finish() for name, runner in runners.items()}


class _Runner:
    """A contender that is warmed up, and then runs only during its own turns."""

    def __init__(
        self, broker: Broker, contender: Contender, stretches: list[Stretch], stack: ExitStack
    ) -> None:
        self._broker, self._contender = broker, contender
        self._sent = stretches[: contender.warm_ups] * contender.laps
        self._coming = iter(stretches[contender.warm_ups :])
        self._rates: dict[str, list[float]] = defaultdict(list)
        env = broker.env | contender.env
        if contender.form == "hl7":
            env["ICU_STREAMS_RAW_TOPICS"] = broker.topics.hl7
        for stretch in self._sent:
            load.publish(broker, stretch, contender.form, "backlog")
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.child = stack.enter_context(running(contender.command, env, folder))
        self._catch_up()
        self.child.settle()

    def take_turn(self, batching: str) -> None:
        self._sent.append(stretch := next(self._coming))
        load.publish(self._broker, stretch, self._contender.form, batching)
        began = self.child.cpu_seconds
        with self.child.thawed():
            self._catch_up()
        self._rates[batching].append(len(stretch.events) / (self.child.cpu_seconds - began))

    def finish(self) -> dict[str, Throughput]:
        with self.child.thawed():
            time.sleep(1)  # for the last alerts
        _check(self._broker, self._sent, self._contender.runs_engine)
        peak, events = self.child.peak_megabytes, len(self._sent[-1].events)
        return {name: Throughput(Spread.of(r), peak, events) for name, r in self._rates.items()}

    def _catch_up(self) -> None:
        await_scores(self._broker, sum(len(stretch.scores) for stretch in self._sent), self.child)


def await_scores(broker: Broker, count: int, child: Child) -> None:
    lanes = [TopicPartition(broker.topics.scores, n, OFFSET_BEGINNING) for n in range(PARTITIONS)]
    seen, deadline = 0, time.monotonic() + 300
    with closing(clients.consumer(broker.settings)) as consumer:
        while seen < count:
            with suppress(KafkaException):  # a new topic has no leader at first
                seen = sum(consumer.get_watermark_offsets(lane, 30)[1] for lane in lanes)
            child.check()
            if time.monotonic() > deadline:
                raise RuntimeError(f"only {seen:,} of {count:,} scores were published")
            time.sleep(0.02)


def _check(broker: Broker, stretches: list[Stretch], runs_engine: bool) -> None:
    scores = [message.value() for message in broker.read(broker.topics.scores)]
    expected = [score for stretch in stretches for score in stretch.scores]
    if len(scores) != len(expected) or (runs_engine and sorted(scores) != sorted(expected)):
        raise RuntimeError("the scores published are not the engine's")
    alerts = [message.value() for message in broker.read(broker.topics.alerts)]
    wanted = [alert for stretch in stretches for alert in stretch.alerts]
    if runs_engine and _confirmed(alerts) != _confirmed(wanted):
        raise RuntimeError("the alerts published are not the engine's")


def _confirmed(alerts: list[bytes]) -> list[bytes]:
    """Only the worker has a clock, so only it may publish a last `no_signal`."""
    return sorted(a for a in alerts if msgspec.json.decode(a, type=Alert).state != "no_signal")
