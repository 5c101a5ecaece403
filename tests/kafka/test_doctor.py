import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AclBinding, AlterConfigOpType, ConfigEntry, ConfigResource
from typer.testing import CliRunner

from streams.cli.main import build_app
from streams.events import Alarm, Pressure
from streams.feeds.hl7_writer import to_hl7
from streams.kafka import clients
from streams.kafka.topics import inspect_topics
from streams.kafka.worker.placement import partition_of
from streams.kafka.worker.settings import WorkerSettings
from streams.models import EXAMPLES
from tests.brokers.apache import free_ports
from tests.brokers.fixtures import Broker
from tests.kafka.worker.harness import minutes_ago, publish, send, until

PATIENT = "MRN-4471902"


def readings(count=10, minutes_old=0):
    end = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=minutes_old)
    return [Pressure(PATIENT, end - timedelta(seconds=count - n), 73.25) for n in range(count)]


def report(broker, *arguments, status=0):
    arguments = ["doctor", *map(str, arguments)]
    app = build_app(("doctor",))
    done = CliRunner().invoke(app, arguments, env=broker.env, catch_exceptions=False)
    text = done.output
    assert done.exit_code == status, text
    assert PATIENT not in text
    assert "73.25" not in text
    return text


def config_of(broker, topic):
    return inspect_topics(broker.settings, [topic])[topic].config


def says(text, verdict, *words):
    lines = [line for line in text.splitlines() if line.startswith(verdict)]
    return any(all(word in line for word in words) for line in lines)


def test_a_sound_deployment_passes_and_nothing_is_written(broker):
    publish(broker, readings())
    text = report(broker, "--models", "example")
    assert says(text, "ok", broker.topics.map, "Sampled 10 records")
    assert says(text, "ok", "clocks")
    assert says(text, "warn", broker.topics.labs, "empty")
    assert says(text, "warn", "code_blue", "stand-in")
    assert says(text, "warn", "group")
    assert sum(len(broker.read(topic)) for topic in broker.topics.all) == 10


def test_only_the_newest_records_are_sampled(embedded):
    send(embedded, [(embedded.topics.map, PATIENT, b"long since mended")] * 300)
    publish(embedded, readings(200))
    assert "refused" not in report(embedded)


def test_an_unreachable_broker_and_a_broken_model_are_both_reported(embedded, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "models")
    (tmp_path / "models" / "code_blue.json").write_text("{")
    nowhere = embedded.using(broker=f"127.0.0.1:{free_ports(1)[0]}")
    text = report(nowhere, "--models", tmp_path / "models", status=1)
    assert says(text, "FAIL", "code_blue.json is not a usable model")
    assert says(text, "FAIL", "unreachable")


def test_a_wrong_password_is_named_and_never_printed(apache_server):
    broker = Broker.at(apache_server.address).using(**apache_server.sasl())
    assert says(report(broker), "ok", "Signed in as admin over TLS")
    text = report(broker.using(sasl_password="not-the-password"), status=1)
    assert says(text, "FAIL", "refused the sign-in")
    assert "not-the-password" not in text


def test_a_user_who_may_not_use_the_group_is_told_so(apache_server):
    broker = Broker.at(apache_server.address)
    admin = clients.admin(broker.settings)
    right = AclBinding(
        "topic", broker.settings.topic_prefix, "prefixed", "User:limited", "*", "read", "allow"
    )
    admin.create_acls([right])[right].result()
    limited = broker.using(**apache_server.sasl(user="limited"))
    until(lambda: broker.topics.map in clients.reach(limited.settings).topics, "the right to hold")
    text = report(limited, status=1)
    assert says(text, "ok", "topics")
    assert says(text, "FAIL", "group", "needs the right to read")


def test_a_group_that_has_read_and_now_has_no_worker_fails(apache):
    publish(apache, readings())
    group = WorkerSettings().group_id(apache.settings)
    with closing(clients.consumer(apache.settings, {"group.id": group})) as consumer:
        place = TopicPartition(apache.topics.map, partition_of(PATIENT, 4), 3)
        consumer.commit(offsets=[place], asynchronous=False)
    assert says(report(apache, status=1), "FAIL", "7 records behind", "No worker is running")


def test_missing_topics_name_the_remedy(embedded):
    text = report(embedded.using(topic_prefix="absent"), status=1)
    assert says(text, "FAIL", "absent.map", "`icu-streams topics`")


def test_a_compacted_input_fails_and_short_retention_is_a_warning(apache):
    admin = clients.admin(apache.settings)
    for topic, name, value in (
        (apache.topics.map, "cleanup.policy", "compact"),
        (apache.topics.labs, "retention.ms", "10800000"),
    ):
        entry = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        admin.incremental_alter_configs([resource])[resource].result()
    until(lambda: config_of(apache, topic)[name] == value, "the broker to hear of the changes")
    text = report(apache, status=1)
    assert says(text, "FAIL", apache.topics.map, "Compaction")
    assert says(text, "warn", apache.topics.labs, "kept for 3 h")


@pytest.mark.parametrize(
    ("minutes_old", "published_ago", "verdict", "words"),
    [
        (30, 30, "FAIL", "The feed is dead"),
        (0, -10, "FAIL", "in this machine's future"),
        (-60, 0, "FAIL", "refused as `ahead`"),
        (60, 0, "warn", "published 60 min or more after"),
    ],
)
def test_faults_of_time_are_told_apart(embedded, minutes_old, published_ago, verdict, words):
    publish(embedded, readings(minutes_old=minutes_old), timestamp=minutes_ago(published_ago))
    text = report(embedded, status=int(verdict == "FAIL"))
    assert says(text, verdict, words)
    assert text.count("FAIL") == (verdict == "FAIL")


def test_stray_keys_bad_records_and_unknown_names_are_warnings(embedded):
    publish(embedded, readings(), partition=(partition_of(PATIENT, 4) + 1) % 4)
    send(embedded, [(embedded.topics.map, PATIENT, f'{{"patient_id": "{PATIENT}"}}')])
    publish(embedded, [Alarm(PATIENT, datetime.now(UTC), "A_LOCAL_NAME")])
    text = report(embedded, "--models", "example")
    assert says(text, "warn", "10 of them are not in their patient's partition")
    assert says(text, "warn", "1 of them would be refused as `invalid`")
    assert says(text, "warn", embedded.topics.alarms, "100% have names")


def test_raw_messages_are_read_with_the_sites_settings(embedded):
    raw, messages = embedded.topics.hl7, [to_hl7(event) for event in readings()]
    send(embedded, [(raw, key, message) for key, message in messages])
    assert says(report(embedded, "--raw-topic", raw), "ok", raw, "10 map")
    send(embedded, [(raw, key, message.replace(b"+0000", b"")) for key, message in messages])
    assert says(report(embedded, "--raw-topic", raw, status=1), "FAIL", raw, "`no_timezone`")
