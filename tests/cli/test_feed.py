import signal
import subprocess
import time
from datetime import UTC, datetime

import msgspec
import pytest

from streams.cohort import Cohort
from streams.cohorts.from_events import cohort_from_events
from streams.cohorts.simulation import simulate
from streams.cohorts.writing import write_cohort
from streams.errors import InputError
from streams.events import Stay
from streams.kafka import clients
from streams.kafka.feeding import Feed
from streams.kafka.worker.placement import partition_of
from tests.brokers.fixtures import CLI
from tests.engine.fakes import START, reading, trace


def folder(tmp_path, cohort: Cohort):
    write_cohort(cohort, tmp_path / "ward", "csv")
    return tmp_path / "ward"


def test_every_event_reaches_its_patients_partition_unchanged_and_in_order(broker, tmp_path):
    ward = simulate(6, 8, end=START)
    fresh = broker.using(topic_prefix=f"{broker.settings.topic_prefix}b")
    done = fresh.run("feed", folder(tmp_path, ward))
    assert "Created" in done.stderr
    assert f"Delivered {ward.event_count():,} events" in done.stdout
    events = [event for batch in ward.events() for event in batch]
    partitions = len(clients.reach(fresh.settings).topics[fresh.topics.map].partitions)
    for kind, topic in fresh.topics.inputs.items():
        sent = [
            (partition_of(e.patient_id, partitions), e.patient_id.encode(), msgspec.json.encode(e))
            for e in events
            if e.kind == kind
        ]
        arrived = [(m.partition(), m.key(), m.value()) for m in fresh.read(topic)]
        assert sorted(arrived, key=lambda r: r[0]) == sorted(sent, key=lambda r: r[0])


def test_speed_spreads_hl7_out_in_time_each_keyed_by_its_message_id(embedded, tmp_path):
    ward = folder(tmp_path, cohort_from_events([[reading(0, 80), reading(1, 81)]], "two"))
    embedded.run("feed", ward, "--speed", 60, "--format", "hl7")
    messages = embedded.read(embedded.topics.hl7)
    stamps = [message.timestamp()[1] for message in messages]
    assert max(stamps) - min(stamps) > 500
    assert [m.key() for m in messages] == [m.value().split(b"|")[9] for m in messages]


def test_a_write_that_never_arrives_is_an_error_and_is_not_counted(embedded, monkeypatch):
    monkeypatch.setattr(clients, "DELIVERY_TIMEOUT", 0.5)
    feed = Feed(embedded.using(topic_prefix="absent").settings)
    with pytest.raises(InputError, match=r"absent\.map"):
        feed.send(trace(0, [80, 80]))
    assert not feed.delivered


def test_a_live_ward_never_runs_past_now_and_is_discharged_on_sigterm(embedded):
    with subprocess.Popen([*CLI, "feed", "--live-beds", "3"], env=embedded.env) as feed:
        while feed.poll() is None and not embedded.read(embedded.topics.map):
            time.sleep(0.2)
        feed.send_signal(signal.SIGTERM)
    assert feed.returncode == 0
    stays = [
        msgspec.json.decode(m.value(), type=Stay) for m in embedded.read(embedded.topics.stays)
    ]
    assert sorted(stay.action for stay in stays) == ["admit"] * 3 + ["discharge"] * 3
    times = [msgspec.json.decode(m.value())["time"] for m in embedded.read(embedded.topics.map)]
    assert max(map(datetime.fromisoformat, times)) <= datetime.now(UTC)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "Give a cohort folder"), (["ward", "--speed", "0"], "--speed must be")],
)
def test_options_that_make_no_sense_are_refused(embedded, arguments, message):
    assert message in embedded.run("feed", *arguments, status=2).stderr
