import time
from datetime import timedelta

import msgspec
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from streams.cli.source import Source
from streams.cohorts.folder import read_cohort
from streams.cohorts.simulation import simulate
from streams.engine.engine import Engine
from streams.engine.policy import Policy
from streams.engine.replay import replay
from streams.errors import InputError
from streams.events import event_order
from streams.feeds.intake import Intake
from streams.feeds.site import Site
from streams.kafka import clients, history, merge
from streams.kafka.feeding import Feed
from streams.kafka.records import FORWARDED_HEADER
from tests.engine.fakes import START, CountModel, LevelModel, alarm, at, reading, stay, trace
from tests.kafka.odd_headers import send_oddly

encode = msgspec.json.encode


@pytest.fixture(scope="module")
def ward():
    return simulate(8, 24, seed=3, end=START)


def flat(batches):
    return [event for batch in batches for event in batch]


def read(broker, start=None, end=None):
    notes = []
    batches = history.read_events(broker.settings, start, end, policy=Policy(), tell=notes.append)
    return flat(batches), notes


def outputs(batches, in_order):
    outs = list(replay(Engine([LevelModel(), CountModel()]), batches, in_order=in_order))
    return [
        sorted(encode(x) for out in outs for x in getattr(out, k)) for k in ("alerts", "scores")
    ]


def publish(broker, topic, values, **options):
    producer = clients.producer(broker.settings)
    for value in values:
        producer.produce(topic, value, **({"partition": 0} | options))
    assert producer.flush(30) == 0


def test_topics_give_the_alerts_and_scores_that_files_give(broker, ward):
    Feed(broker.settings).send(flat(ward.events()))
    events, notes = read(broker)
    alerts, scores = outputs(ward.events(), in_order=True)
    assert len(alerts) > 20
    assert outputs([events], in_order=False) == [alerts, scores]
    assert notes == []


def test_real_patients_give_the_same_alerts_from_files_and_from_apache_kafka(apache, real_data):
    eicu = read_cohort(real_data / "eicu-demo")
    eicu = eicu.only(eicu.stays["patient_id"][:150])
    Feed(apache.settings).send(flat(eicu.events()))
    batches = history.read_events(apache.settings, policy=Policy(), tell=print)
    assert outputs(batches, in_order=False) == outputs(eicu.events(), in_order=True)


def test_a_range_gives_what_it_gives_of_files_with_stays_under_way_carried_in(broker, ward):
    Feed(broker.settings).send(flat(ward.events()))
    span = START - timedelta(hours=12), START - timedelta(hours=3)
    events, _ = read(broker, *span)
    assert sorted(map(repr, events)) == sorted(map(repr, flat(ward.between(*span).events())))


def test_lanes_far_ahead_are_paused_and_nothing_is_lost_or_reordered(broker, monkeypatch):
    monkeypatch.setattr(merge, "LANE_LIMIT", 200)
    monkeypatch.setattr(history, "_PAUSE_AT", 400)
    monkeypatch.setattr("streams.kafka.scan._BATCH", 300)
    sent = sorted(trace(0, [80] * 3000) + [alarm(m + 0.5) for m in range(3000)], key=event_order)
    Feed(broker.settings).send(sent)
    batches = list(history.read_events(broker.settings, policy=Policy(), tell=print))
    assert flat(batches) == sent
    assert max(map(len, batches)) < 1500


def test_unreadable_records_are_counted_by_cause_and_the_rest_are_read(broker):
    values = [b"{", None, encode(reading(0, 80)), b'{"patient_id": "p1"}', b"\xff"]
    publish(broker, broker.topics.map, values)
    events, (note,) = read(broker)
    assert events == [reading(0, 80)]
    assert note == "4 records could not be read and were left out: 2 not_json, 1 empty, 1 invalid."


def test_the_workers_forwarded_and_merged_copies_are_not_read_twice(broker):
    original = encode(reading(0, 80))
    publish(broker, broker.topics.map, [original, encode(reading(0, 80, "p2", merged=True))])
    publish(broker, broker.topics.map, [original], partition=1, headers={FORWARDED_HEADER: "true"})
    assert read(broker)[0] == [reading(0, 80)]


def test_what_is_published_during_the_reading_is_left_out(broker):
    Feed(broker.settings).send([reading(0, 80)])
    scan = history.Scan(broker.settings, [broker.topics.map], print)
    Feed(broker.settings).send([reading(1, 80)])
    assert sum(len(run) for runs in scan.runs() for run in runs.values()) == 1


def test_aborted_and_open_transactions_are_left_out_and_their_markers_stall_nothing(apache):
    producer = clients.producer(apache.settings, {"transactional.id": apache.topics.map})
    producer.init_transactions(60)
    endings = (producer.commit_transaction, producer.abort_transaction, producer.flush)
    for minute, end in enumerate(endings):
        producer.begin_transaction()
        producer.produce(apache.topics.map, encode(reading(minute, 80)), "p1")
        producer.flush(30)
        end(30)
    assert read(apache)[0] == [reading(0, 80)]
    producer.abort_transaction(30)


def test_a_compacted_topic_is_read_across_its_gaps(apache):
    config = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    entries = [
        ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        for name, value in config.items()
    ]
    admin = clients.admin(apache.settings)
    topic = ConfigResource("topic", apache.topics.map, incremental_configs=entries)
    admin.incremental_alter_configs([topic])[topic].result()
    publish(apache, apache.topics.map, map(encode, trace(0, [80] * 50)), key="p1")
    for minute in range(50, 200):
        publish(apache, apache.topics.map, [encode(reading(minute, 80))], key=str(minute))
        if len(events := read(apache)[0]) <= minute:
            break
        time.sleep(0.3)
    assert events == trace(49, [80] * (minute - 48))


def test_retention_is_told_of_only_when_it_may_have_cut_the_range(apache):
    for minute in range(0, 100, 10):
        stamp = int(at(minute).timestamp() * 1000)
        publish(apache, apache.topics.map, [encode(reading(minute, 80))], timestamp=stamp)
    admin = clients.admin(apache.settings)
    for answer in admin.delete_records([TopicPartition(apache.topics.map, 0, 3)]).values():
        answer.result()
    events, (note,) = read(apache, at(0))
    assert len(events) == 7
    assert "removed 3 records" in note
    assert "2024-03-01 08:30 UTC" in note
    assert read(apache, at(60)) == ([reading(m, 80) for m in (60, 70, 80, 90)], [])


def test_reading_joins_no_group_and_publishes_nothing(apache):
    Feed(apache.settings).send(trace(0, [50] * 20))
    read(apache)
    admin = clients.admin(apache.settings)
    groups = [group.group_id for group in admin.list_consumer_groups().result().valid]
    assert not [group for group in groups if group.startswith(apache.settings.topic_prefix)]
    assert [topic for topic in apache.topics.all if apache.read(topic)] == [apache.topics.map]


def test_empty_and_missing_topics_are_errors_that_say_so(broker):
    with pytest.raises(InputError, match="hold no events"):
        read(broker)
    with pytest.raises(InputError, match=r"no topic absent\.stays"):
        read(broker.using(topic_prefix="absent"))


def test_a_cohort_from_topics_has_each_repeat_once_and_its_outcomes_from_a_file(
    broker, tmp_path, monkeypatch
):
    monkeypatch.setenv("ICU_STREAMS_TOPIC_PREFIX", broker.settings.topic_prefix)
    outcomes = tmp_path / "outcomes.csv"
    outcomes.write_text("patient_id,time,outcome\np1,2024-03-01 10:00,code_blue\n")
    Feed(broker.settings).send([stay(0, "admit", age=70), *trace(0, [80, 81]), *trace(0, [80])])
    cohort = Source(f"kafka://{broker.address}", outcomes=outcomes, timezone="Europe/Oslo").cohort()
    assert cohort.map["map"].to_list() == [80, 81]
    assert cohort.stays["age"].to_list() == [70]
    assert cohort.outcomes["time"].to_list() == [at(60)]


def test_raw_messages_keyed_by_message_id_come_back_in_the_order_of_their_times(broker):
    sent = [stay(0, "admit"), *trace(0, range(60, 100)), stay(39, "discharge")]
    Feed(broker.settings, broker.topics.hl7).send(sent)
    intake = Intake(Site(), Policy())
    pairs = flat(history.read_raw(broker.settings, [broker.topics.hl7], intake.parse, tell=print))
    assert len({record.partition() for _, record in pairs}) == 4
    assert flat(intake.apply(message).events for message, _ in pairs) == sent


def test_a_header_name_that_is_not_utf8_does_not_cost_its_event(broker):
    events = trace(0, [80, 81, 82, 83])
    send_oddly(broker, [(broker.topics.map, e.patient_id, encode(e)) for e in events])
    assert read(broker) == (events, [])
