"""A real worker on a real broker, when nothing fails."""

import re
import shutil

import msgspec
from confluent_kafka import TopicPartition

from streams.engine.engine import Engine
from streams.events import Score
from streams.kafka import clients
from streams.kafka.worker.placement import partition_of
from streams.models import EXAMPLES
from tests.engine.fakes import alarm, reading, stay, story, trace
from tests.kafka.odd_headers import send_oddly
from tests.kafka.worker.harness import (
    PATIENCE,
    SIMPLE_MODELS,
    alerts,
    by_patient,
    caught_up,
    configure,
    dead_letters,
    publish,
    replayed,
    send,
    until,
)
from tests.kafka.worker.launcher import FAULTY_ALARM
from tests.kafka.worker.wards import restless_ward


def test_a_backlog_then_a_restart_give_the_alerts_and_scores_of_replay_once_each(broker, start):
    events = restless_ward()
    half = len(events) // 2
    for part in (events[:half], events[half:]):
        publish(broker, part)
        worker = start(broker).ready()
        caught_up(broker)
        worker.stop()

    expected = replayed(events)
    assert {alert.state for alert in expected} >= {"raised", "ongoing", "cleared", "no_signal"}
    assert alerts(broker) == expected
    assert len(broker.read(broker.topics.alerts)) == len(expected)
    scores = [msgspec.json.decode(r.value(), type=Score) for r in broker.read(broker.topics.scores)]
    assert by_patient(scores) == by_patient(Engine(SIMPLE_MODELS).apply(events).scores)
    assert not any(worker.folder.iterdir())


def test_live_events_give_the_alerts_of_replay(broker, start):
    start(broker).ready()
    events = restless_ward(seed=1)
    for first in range(0, len(events), 500):
        publish(broker, events[first : first + 500])
    caught_up(broker)
    assert alerts(broker) == replayed(events)


def test_real_patients_fed_before_the_start_give_the_alerts_that_replay_writes(
    apache, start, real_data, tmp_path
):
    cohort, models = real_data / "eicu-demo", shutil.copytree(EXAMPLES, tmp_path / "example")
    apache.run("replay", cohort, "--models", models, "--out", tmp_path / "replay")
    lines = (tmp_path / "replay" / "alerts.jsonl").read_bytes().splitlines()
    apache.run("feed", cohort)
    worker = start(apache, prepare=None, models=models).ready()
    caught_up(apache)
    worker.stop()

    def confirmed(values):
        """The last silence of a partition may have no later event to reveal it."""
        return sorted(value for value in values if b'"state":"no_signal"' not in value)

    published = [record.value() for record in apache.read(apache.topics.alerts)]
    assert confirmed(published) == confirmed(lines)
    assert set(published) <= set(lines)
    assert {alert.predictor for alert in alerts(apache)} == {"hypotension", "code_blue"}
    assert dead_letters(apache) == []


def test_bad_records_become_dead_letters_and_nothing_of_them_reaches_logs_or_metrics(broker, start):
    secret, topics = "MRN-73310", broker.topics
    events = [
        reading(600, 87.654, secret),
        alarm(601, FAULTY_ALARM, 87.654, secret),
        reading(602, 61.0, secret),
        reading(0, 87.654, secret),
    ]
    junk = [None, b"\xffMRN-73310", b'{"patient_id":"MRN-73310","time":87.654}', b"x" * 900_000]
    worker = start(broker, log_level="debug").ready()
    send(broker, [(topics.map, secret, value) for value in junk])
    publish(broker, events)
    caught_up(broker)

    letters = dead_letters(broker)
    causes = ["empty", "not_json", "invalid", "too_large", "internal_error", "too_late"]
    assert [letter.cause for letter in letters] == causes
    late, faulty = map(msgspec.json.encode, (events[3], events[1]))
    assert [letter.value for letter in letters if not letter.truncated] == [*junk[:3], faulty, late]
    assert [(letter.topic, letter.offset) for letter in letters[-2:]] == [
        (topics.alarms, 0),
        (topics.map, 6),
    ]
    assert story(alerts(broker)) == [(602, "raised", "threshold")]
    assert worker.metric("dead_letters_total") == len(causes)
    assert worker.logged("A record caused an internal error")
    said = worker.get("/metrics") + worker.log + "".join(letter.detail for letter in letters)
    assert secret not in said
    assert not re.search(r"(?<![\d.])87\.654(?!\d)", said)


def test_events_in_the_wrong_partition_are_scored_in_the_right_one(broker, start):
    events = restless_ward(beds=6, seed=2)
    for partition in range(4):
        strays = [e for e in events if (partition_of(e.patient_id, 4) + 1) % 4 == partition]
        records = [(broker.topics.inputs[e.kind], None, msgspec.json.encode(e)) for e in strays]
        send(broker, records, partition=partition)
    worker = start(broker).ready()
    expected = replayed(events)
    assert alerts(broker, len(expected)) == expected
    assert worker.metric("forwarded_total") == len(events)


def test_a_merged_history_counts_for_the_id_that_goes_on(broker, start):
    assert partition_of("old", 4) != partition_of("p1", 4)
    before = [*(alarm(minute, patient="old") for minute in range(2)), alarm(2, patient="p1")]
    before.append(stay(3, "merge", "old", into="p1"))
    start(broker).ready()
    publish(broker, before)
    until(lambda: len(broker.read(broker.topics.alarms)) == 5, "the history to be sent on")
    publish(broker, [alarm(4)])
    expected = replayed([*before, alarm(4)])
    assert (4, "raised", "threshold") in story(expected)
    assert alerts(broker, len(expected)) == expected


def test_aborted_transactions_are_skipped_and_a_gap_left_by_retention_is_counted(apache, start):
    topic, partition = apache.topics.map, partition_of("p1", 4)
    producer = clients.producer(apache.settings, {"transactional.id": topic})
    producer.init_transactions(PATIENCE)
    for event, end in [(reading(0, 40.0), "abort"), (reading(1, 62.0), "commit")]:
        producer.begin_transaction()
        producer.produce(topic, msgspec.json.encode(event), "p1")
        producer.flush()
        getattr(producer, f"{end}_transaction")(PATIENCE)
    worker = start(apache).ready()
    caught_up(apache)
    worker.stop()
    assert story(alerts(apache)) == [(1, "raised", "threshold")]

    publish(apache, trace(2, [62.0] * 5))
    admin, unread = clients.admin(apache.settings), TopicPartition(topic, partition, 4 + 3)
    admin.delete_records([unread])[unread].result(PATIENCE)
    worker = start(apache).ready()
    caught_up(apache)
    assert worker.metric("retention_gap_records_total") == 3


def test_every_compression_that_a_producer_may_use_is_read(embedded, start):
    codecs = ["gzip", "lz4", "none", "snappy", "zstd"]
    for codec in codecs:
        producer = clients.producer(embedded.settings, {"compression.type": codec})
        for event in trace(0, [62.0] * 50, patient=codec):
            producer.produce(embedded.topics.map, msgspec.json.encode(event), codec)
        producer.flush()
    start(embedded)
    assert [alert.patient_id for alert in alerts(embedded, len(codecs))] == codecs


def test_zstd_as_java_writes_it_is_read(apache, start):
    configure(apache, apache.topics.map, {"compression.type": "zstd"})  # the broker recompresses
    producer = clients.producer(apache.settings, {"compression.type": "none", "linger.ms": 500})
    events = trace(0, [80.0] * 3000 + [62.0])
    for event in events:
        producer.produce(apache.topics.map, msgspec.json.encode(event), event.patient_id)
    producer.flush()
    start(apache)
    assert alerts(apache, 1) == replayed(events)


def test_a_header_name_that_is_not_utf8_stops_nothing_and_loses_nothing(broker, start):
    events = restless_ward()
    publish(broker, events[:300])
    topics = broker.topics.inputs
    odd = [(topics[e.kind], e.patient_id, msgspec.json.encode(e)) for e in events[300:600]]
    send_oddly(broker, [(broker.topics.map, "p", b"not JSON"), *odd])
    publish(broker, events[600:])
    start(broker).ready()
    caught_up(broker)
    assert alerts(broker) == replayed(events)
    assert [letter.headers for letter in dead_letters(broker)] == [[("\\xff", b"1")]]
