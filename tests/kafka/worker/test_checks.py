"""A worker that cannot do its job says why and exits."""

import signal

import msgspec
import pytest
from confluent_kafka.admin import NewPartitions

from streams.errors import InputError
from streams.kafka import clients
from streams.kafka.worker import checkpoint
from streams.kafka.worker.checks import check_topics
from streams.kafka.worker.settings import WorkerSettings
from tests.engine.fakes import reading
from tests.kafka.worker.harness import caught_up, configure, publish, send, until
from tests.kafka.worker.launcher import use_simple_models

SETTINGS = WorkerSettings(models="example")


def add_partitions(broker, *topics):
    admin = clients.admin(broker.settings)
    for answer in admin.create_partitions([NewPartitions(name, 5) for name in topics]).values():
        answer.result()
    until(lambda: len(admin.list_topics().topics[topics[-1]].partitions) == 5, "the partitions")


def refusal(broker, settings=SETTINGS):
    try:
        check_topics(broker.settings, settings)
    except InputError as error:
        return str(error)
    return None


def test_missing_unequal_and_uncompacted_topics_are_each_named(apache):
    topics = apache.topics
    assert check_topics(apache.settings, SETTINGS) == 4
    assert "no topic absent.stays" in refusal(apache.using(topic_prefix="absent"))
    assert "no topic adt" in refusal(apache, WorkerSettings(raw_topics=("adt",)))
    assert "own topic" in refusal(apache, WorkerSettings(raw_topics=(topics.map,)))
    configure(apache, topics.map, {"message.timestamp.type": "LogAppendTime"})
    with_intake = WorkerSettings(raw_topics=(topics.hl7,))
    assert "`CreateTime`" in until(lambda: refusal(apache, with_intake), "the timestamp type")
    configure(apache, topics.state, {"cleanup.policy": "compact,delete"})
    assert f"{topics.state} must be compacted" in until(lambda: refusal(apache), "the policy")
    add_partitions(apache, topics.labs)
    assert f"{topics.labs} has 5" in refusal(apache)


def test_partitions_added_since_the_state_was_stored_are_refused(apache, start):
    start(apache).ready().stop()
    add_partitions(apache, *apache.topics.inputs.values(), apache.topics.state)
    assert "have 5 partitions, but the state" in start(apache).fails()


def test_state_from_a_newer_release_is_refused_and_left_alone(broker, start):
    newer = msgspec.msgpack.encode([99, {}])
    send(broker, [(broker.topics.state, "0/1/0/1/patient/p1", newer)])
    assert "state in format 99" in start(broker).fails()
    assert all(record.value() for record in broker.read(broker.topics.state))


@pytest.mark.parametrize(
    ("content", "message"), [('{"format": 99}', "model format 99"), ("[", "not a usable model")]
)
def test_an_unusable_model_is_refused(embedded, start, models, content, message):
    (models / "hypotension.json").write_text(content)
    assert message in start(embedded).fails()


def test_no_model_is_used_unless_asked_for(embedded, start):
    assert "Give --models" in start(embedded, models=None).fails()


def hang_on_an_alert():
    use_simple_models()
    publish_alerts = checkpoint.publish_alerts

    def hang(owners, publisher):
        while any(owner._ledger.outboxes for owner in owners):
            signal.pause()
        publish_alerts(owners, publisher)

    checkpoint.publish_alerts = hang


def test_a_stuck_worker_exits_and_its_successor_publishes_the_alert(apache, start):
    stuck = start(apache, prepare=hang_on_an_alert, watchdog_seconds=4, session_seconds=2).ready()
    publish(apache, [reading(0, 62.0)])
    assert "No progress" in stuck.fails(status=3)
    assert apache.read(apache.topics.alerts) == []
    start(apache).ready()
    caught_up(apache)
    assert len(apache.read(apache.topics.alerts)) == 1
