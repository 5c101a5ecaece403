"""Silence and old news, when clocks disagree or the intake has a backlog."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest

from streams.events import Pressure
from streams.kafka.reader import AlertReader
from tests.engine.fakes import reading, stay, story, trace
from tests.kafka.worker.memory import Log
from tests.kafka.worker.test_partition import NOW, TOPICS, Partition, append, published

HOUR_AGO = NOW - 3_600_000


@pytest.fixture
def logs():
    return defaultdict(Log)


def live(logs, partition, events, **options):
    append(logs, events, **options)
    partition.drain()


def told(logs):
    reader = AlertReader()
    records = logs[TOPICS.alerts].records
    headers = [[("stale", record.headers["stale"])] for record in records]
    taken = filter(None, map(reader.accept, (record.value for record in records), headers))
    return [(alert.patient_id, alert.state, stale) for alert, stale in taken]


@pytest.mark.parametrize("slow_by", [11, 1_000_000])
def test_a_patient_whose_clock_is_slow_is_silent_only_once_they_stop(logs, slow_by):
    live(logs, partition := Partition(logs), [reading(-1, 85.0)])
    for minute in range(32):
        slow = [reading(minute - slow_by, 85.0, "slow")] if minute < 20 else []
        live(logs, partition, [reading(minute, 85.0), *slow])
        assert minute > 27 or published(logs) == []
    assert story(published(logs)) == [(29 - slow_by, "no_signal", "silence")]


def test_a_producer_whose_clock_is_fast_silences_nobody_else(logs):
    partition, now = Partition(logs), datetime.now(UTC)
    live(logs, partition, [Pressure("p1", now, 85.0)])
    ahead = Pressure("fast", now + timedelta(minutes=50), 85.0)
    live(logs, partition, [ahead], timestamp=round(ahead.time.timestamp() * 1000))
    assert published(logs) == []


def test_the_intakes_backlog_warms_a_first_start_and_what_stands_is_paged(logs):
    partition = Partition(logs, raw_topics=("hl7",))
    partition.drain()
    for part in (trace(0, [62.0] + [85.0] * 29), [reading(30, 62.0)]):
        live(logs, partition, part, timestamp=HOUR_AGO)
    live(logs, partition, [reading(31, 62.0)])
    assert told(logs) == [("p1", "raised", False)]


def test_a_silence_within_the_intakes_backlog_is_old_news(logs):
    live(logs, Partition(logs), [])
    partition = Partition(logs, raw_topics=("hl7",))
    for part in ([reading(0, 85.0)], trace(0, [85.0] * 20, patient="p2"), [reading(20, 85.0)]):
        live(logs, partition, part, timestamp=HOUR_AGO)
    assert told(logs) == [("p1", "no_signal", True), ("p1", "restored", True)]


def test_an_old_merge_into_someone_long_discharged_begins_no_patient(logs):
    live(logs, partition := Partition(logs), [])
    events = [reading(0, 85.0, "old"), reading(0, 85.0), stay(1, "merge", "old", into="p1")]
    events += [stay(2, "discharge"), stay(600, "admit", "other")]
    live(logs, partition, events, timestamp=HOUR_AGO)
    (history,) = logs[TOPICS.map].records[2:]
    # Here it lands once more, as if from a partition that was slower to catch up.
    logs[TOPICS.map].append(history.key, history.value, timestamp=history.timestamp)
    partition.drain()
    assert [patient.id for patient in partition.service.patients()] == ["other"]
