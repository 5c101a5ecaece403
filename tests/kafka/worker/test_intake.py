"""The intake agent, and several workers sharing the work."""

from confluent_kafka.cimpl import NewTopic

from streams.feeds.hl7_writer import to_hl7
from streams.kafka import clients
from streams.kafka.worker.placement import waves
from tests.engine.fakes import reading, stay
from tests.kafka.worker.harness import (
    alerts,
    caught_up,
    dead_letters,
    replayed,
    send,
)
from tests.kafka.worker.wards import restless_ward


def send_hl7(broker, events, topics=None):
    """Keyed by message id, as bridges do: one patient's messages go to every partition."""
    topics = topics or [broker.topics.hl7]
    send(broker, [(topics[n % len(topics)], *to_hl7(event)) for n, event in enumerate(events)])


def test_a_backlog_of_hl7_gives_the_alerts_of_the_same_ward_as_json(broker, start):
    events, raw = restless_ward(beds=6, minutes=600), broker.topics.hl7
    send(broker, [(raw, None, b"not HL7")])
    send_hl7(broker, events)
    worker = start(broker, raw_topics=raw).ready()
    caught_up(broker, [raw])
    assert alerts(broker) == replayed(events)
    assert [(letter.topic, letter.value) for letter in dead_letters(broker)] == [(raw, b"not HL7")]
    assert worker.metric("intake_messages_total", result="events") == len(events)


def test_state_moves_with_partitions_and_one_worker_at_a_time_has_all_of_the_intake(apache, start):
    raw = [apache.topics.hl7, f"{apache.topics.hl7}-more"]
    admin = clients.admin(apache.settings)
    admin.create_topics([NewTopic(raw[1], 7, 1)])[raw[1]].result()
    events = restless_ward(seed=3)
    third = len(events) // 3

    def feed(part):
        send_hl7(apache, part, raw)
        caught_up(apache, raw)

    first = start(apache, raw_topics=",".join(raw)).ready()
    feed(events[:third])
    second = start(apache, raw_topics=",".join(raw)).ready()
    feed(events[third : 2 * third])
    assert (first.metric("_partitions"), second.metric("_partitions")) == (2, 2)
    assert 0 in (first.metric("intake_messages_total") - third, second.metric("messages_total"))
    assert len(first.logged("Recovered state")) == 2  # what it kept, it did not read again
    first.stop()
    feed(events[2 * third :])
    assert alerts(apache) == replayed(events)
    assert len(apache.read(apache.topics.alerts)) == len(replayed(events))


def test_the_register_of_beds_outlives_its_worker(broker, start):
    raw = broker.topics.hl7
    send_hl7(broker, [stay(0, "admit", unit="MICU", bed="7")])
    worker = start(broker, raw_topics=raw).ready()
    caught_up(broker, [raw])
    worker.stop()
    named = to_hl7(reading(1, 62.0))[1]
    by_bed = named.replace(b"PID|||p1^^^ICU-STREAMS^MR", b"PV1||I|MICU^^7")
    assert b"p1" not in by_bed
    send(broker, [(raw, None, by_bed)])
    start(broker, raw_topics=raw)
    assert [(alert.patient_id, alert.bed) for alert in alerts(broker, 1)] == [("p1", "7")]


def test_waves_keep_each_patients_order_and_give_each_one_topic_at_a_time():
    events = restless_ward(seed=4)
    groups = [[event for event, _ in wave] for wave in waves([(e, 0) for e in events], 4)]
    for wave in groups:
        assert len({(e.patient_id, e.kind) for e in wave}) == len({e.patient_id for e in wave})
    sent = sorted((event for wave in groups for event in wave), key=lambda e: e.patient_id)
    assert sent == sorted(events, key=lambda event: event.patient_id)
