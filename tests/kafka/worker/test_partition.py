"""One partition's whole logic against logs in memory, where a crash can be put anywhere."""

import gc
import random
import sys
from base64 import b64decode
from collections import defaultdict
from pathlib import Path
from time import time
from types import SimpleNamespace

import msgspec
import pytest

from streams.engine.codec import STATE_FORMAT
from streams.engine.policy import Policy
from streams.events import Alert
from streams.feeds.hl7_writer import to_hl7
from streams.feeds.intake import Intake
from streams.feeds.site import Site
from streams.kafka.topics import Topics
from streams.kafka.worker import stored
from streams.kafka.worker.lanes import Slice
from streams.kafka.worker.owner import Context
from streams.kafka.worker.service import Service
from streams.kafka.worker.settings import WorkerSettings
from streams.monitoring.monitor import Monitor
from streams.monitoring.settings import MonitoringSettings
from tests.engine.fakes import alarm, lab, reading, stay, story, trace
from tests.kafka.worker.harness import SIMPLE_MODELS, by_patient, replayed
from tests.kafka.worker.memory import Log, MemoryPublisher
from tests.kafka.worker.wards import restless_ward

TOPICS = Topics("icu")
SAMPLES = Path(__file__).with_name("samples")
NOW = round(time() * 1000)


class CrashError(Exception):
    pass


class CrashingPublisher(MemoryPublisher):
    """Dies during some flush, with any part of it landed."""

    def __init__(self, logs, rng):
        super().__init__(logs)
        self._rng = rng

    def flush(self):
        if self._rng.random() < 0.03:
            self.land(self._rng.randint(0, len(self.queued)))
            raise CrashError
        super().flush()


class Partition:
    """A worker with one partition, driven as the Faust app drives it."""

    def __init__(self, logs, publisher=None, in_shadow=False, **settings):
        live, shadows = ([], SIMPLE_MODELS) if in_shadow else (SIMPLE_MODELS, [])
        monitor = Monitor(MonitoringSettings(), tuple, stall_seconds=1)
        monitor.use_models(live, shadows)
        settings = WorkerSettings(**{"wall_clock": False} | settings)
        publisher = publisher or MemoryPublisher(logs)
        models = SimpleNamespace(live=live, shadows=shadows, shadow_ids={m.id for m in shadows})
        self.service = Service(
            Context(settings, Policy(), TOPICS, 1, publisher, monitor), models, None
        )
        self.service.assign({(topic, 0) for topic in (*TOPICS.inputs.values(), TOPICS.state)})
        state = logs[TOPICS.state]
        self.service.scoring.restore(0, Slice(state.records, 0, state.end, 0, 0))
        self.ends, self._logs, self._now = self.service.resume(), logs, time()

    def fetch(self, most):
        """Read up to so many records a lane. False once nothing is left to read or to apply."""
        self._now += 2
        fetch = {}
        for lane, start in self.ends.items():
            log = self._logs[lane[0]]
            self.ends[lane] = end = min(start + most(), log.end)
            records = [record for record in log.records if start <= record.offset < end]
            fetch[lane] = Slice(records, start, end, log.end - end, self._now)
        self.service.take(self.service.scoring, fetch)
        return self.service.scoring.owners[0].lanes.lag()[0] > 0

    def drain(self):
        while self.fetch(lambda: 10_000):
            pass
        for _ in range(2):  # a tick follows one fetch behind
            self.fetch(lambda: 0)
        self.service.save_all()


def append(logs, events, timestamp=NOW):
    for event in events:
        logs[TOPICS.inputs[event.kind]].append(
            None, msgspec.json.encode(event), timestamp=timestamp
        )


def published(logs):
    """Each distinct alert, in the order of its first appearance."""
    values = dict.fromkeys(record.value for record in logs[TOPICS.alerts].records)
    return by_patient(msgspec.json.decode(value, type=Alert) for value in values)


def stored_patients(logs):
    logs[TOPICS.state].compact()
    records = logs[TOPICS.state].records
    return {r.key.rpartition(b"/")[2]: r.value for r in records if b"/patient/" in r.key}


@pytest.mark.parametrize("seed", [*range(6), 10])
def test_crashes_anywhere_change_no_alert_and_leave_no_discharged_patient_stored(seed):
    rng, logs = random.Random(seed), defaultdict(Log)
    events = [*restless_ward(beds=3, minutes=700, seed=seed), stay(1100, "admit", "last")]
    append(logs, events)
    crashes = 0
    while crashes < 30:
        try:
            partition = Partition(logs, CrashingPublisher(logs, rng))
            while partition.fetch(lambda: rng.randrange(40)):
                if rng.random() < 0.2:
                    partition.service.scoring.owners[0].begin_save()
            partition.drain()
            break
        except CrashError:
            crashes += 1
            logs[TOPICS.state].compact(rng.randint(0, logs[TOPICS.state].end))
    Partition(logs).drain()
    assert crashes > 0
    assert published(logs) == replayed(events)
    assert list(stored_patients(logs)) == [b"last"]


def test_moving_a_model_into_shadow_clears_its_alerts_on_the_live_topic_once():
    logs = defaultdict(Log)
    append(logs, [reading(0, 62.0)])
    Partition(logs).drain()
    for _ in range(2):
        Partition(logs, in_shadow=True).drain()
    assert story(published(logs)) == [(0, "raised", "threshold"), (0, "cleared", "model_removed")]


def test_over_sixty_days_of_comings_and_goings_nothing_grows():
    logs, sizes = defaultdict(Log), []
    partition = Partition(logs)
    for day in range(60):
        start = day * 1440
        resident = trace(start, [75.0] * 1440)[::5]
        resident += [alarm(start + minute, "HR_HIGH", 120.0) for minute in range(0, 1440, 30)]
        resident.append(lab(start))
        append(logs, sorted(resident + restless_ward(2, 200, day, start), key=lambda e: e.time))
        partition.drain()
        for topic, log in logs.items():
            if topic != TOPICS.state:
                log.records.clear()
        patients = stored_patients(logs)
        assert list(patients) == [b"p1"]
        sizes.append((len(patients[b"p1"]), reachable_bytes(partition.service.scoring.owners[0])))
    for early, late in zip(sizes[4], sizes[-1], strict=True):
        assert late < early * 1.05


def reachable_bytes(owner):
    """The size of all that a partition's owner holds, apart from what the worker shares."""
    seen = {id(owner.context), id(owner._models), id(owner.context.publisher)}
    total, unvisited = 0, [owner]
    while unvisited:
        item = unvisited.pop()
        if id(item) not in seen and not callable(item):
            seen.add(id(item))
            total += sys.getsizeof(item)
            unvisited += gc.get_referents(item)
    return total


def sample_events():
    """What the stored samples were made from: all but the last two events."""
    return [
        stay(0, "admit", unit="MICU", bed="7", encounter="e1", age=70.0),
        *trace(1, [80.0, 70.0, 62.0], systolic=110.0, diastolic=50.0),
        alarm(3.5),
        alarm(4, value=130.0),
        lab(5, unit="mmol/L"),
        alarm(6),
        reading(7, 45.0),
    ]


@pytest.mark.parametrize("state_format", range(1, STATE_FORMAT + 1))
def test_a_changelog_of_each_format_is_taken_up_where_it_left_off(state_format):
    logs = defaultdict(Log)
    for line in (SAMPLES / f"state-{state_format}.jsonl").read_bytes().splitlines():
        key, value = msgspec.json.decode(line, type=tuple[str, bytes | None])
        logs[TOPICS.state].append(key.encode(), value)
    append(logs, sample_events())
    Partition(logs).drain()
    earlier = replayed(sample_events()[:-2])
    later = [alert for alert in replayed(sample_events()) if alert not in earlier]
    assert {alert.predictor for alert in later} == {"hypotension", "code_blue"}
    assert published(logs) == later


@pytest.mark.parametrize("state_format", range(1, STATE_FORMAT + 1))
def test_a_register_of_each_format_is_opened(state_format):
    value = b64decode((SAMPLES / f"register-{state_format}.base64").read_bytes())
    register = stored.unpack(value, stored.Register, TOPICS.intake_state)
    assert register.offsets == [("icu.hl7", 0, 1)]
    by_bed = to_hl7(reading(1, 62.0))[1].replace(b"PID|||p1^^^ICU-STREAMS^MR", b"PV1||I|MICU^^7")
    assert Intake(Site(), stored=register.entries).read(by_bed).events == [reading(1, 62.0)]
