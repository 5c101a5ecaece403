"""Every client signs in from the one set of settings, and needs only the documented rights."""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from confluent_kafka.admin import AclBinding, AclBindingFilter

from streams.cohorts.simulation import simulate
from streams.cohorts.writing import write_cohort
from streams.errors import InputError
from streams.kafka import clients
from streams.kafka.embedded import embedded_broker
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics
from streams.models import load_models
from tests.brokers.certificates import Certificates
from tests.brokers.fixtures import CLI, Broker
from tests.engine.fakes import START
from tests.kafka.worker.harness import alerts, caught_up, replayed

MANUAL = Path(__file__).parents[2] / "docs" / "security.md"


@pytest.fixture
def open_door(apache_server):
    """The secured broker, by the plain listener that the test itself uses."""
    return Broker.at(apache_server.address)


@pytest.fixture
def ward(tmp_path):
    cohort = simulate(4, 12, end=START)
    write_cohort(cohort, tmp_path / "ward", "csv")
    return [event for batch in cohort.events() for event in batch]


def score(signed_in, open_door, folder, *options):
    """Run a worker until it has caught up, and return its log."""
    command, log = [*CLI, "worker", "--models", "example", *options], folder / "worker.log"
    env = signed_in.env | {"ICU_STREAMS_LOG_LEVEL": "debug", "ICU_STREAMS_WALL_CLOCK": "false"}
    with (
        log.open("w") as errors,
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=errors) as worker,
    ):
        try:
            assert worker.stdout.readline() == b"ready\n", log.read_text()[-2000:]
            caught_up(open_door, [open_door.topics.hl7])
        finally:
            worker.terminate()
    assert worker.returncode == 0
    return log.read_text()


def replay(signed_in, folder):
    source = f"kafka://{signed_in.address}"
    signed_in.run("replay", source, "--models", "example", "--out", folder / "out")
    return (folder / "out" / "alerts.jsonl").read_text()


@pytest.mark.parametrize("way", ["SCRAM-SHA-512", "mutual TLS"])
def test_feed_worker_and_replay_work_over_tls(apache_server, open_door, ward, tmp_path, way):
    settings = apache_server.mutual_tls() if way == "mutual TLS" else apache_server.sasl(way)
    signed_in = open_door.using(**settings)
    signed_in.run("feed", tmp_path / "ward")
    log = score(signed_in, open_door, tmp_path)
    expected = {alert.id for alert in replayed(ward, load_models("example"))}
    assert expected
    assert expected <= {alert.id for alert in alerts(open_door)}
    assert expected <= set(re.findall(r'"id":"(\w+)"', replay(signed_in, tmp_path)))
    assert apache_server.password not in log
    assert apache_server.certificates.key_password not in log


def test_each_command_works_with_only_the_rights_that_the_manual_lists(
    apache_server, open_door, ward, tmp_path
):
    limited = open_door.using(**apache_server.sasl("PLAIN", user="limited"))
    assert "may not describe it" in limited.run("watch", "--once", status=2).stderr
    with rights_of("feed --format hl7", open_door):
        limited.run("feed", tmp_path / "ward", "--format", "hl7")
    with rights_of("worker", open_door):
        score(limited, open_door, tmp_path, "--raw-topic", open_door.topics.hl7)
    with rights_of("replay", open_door):
        assert replay(limited, tmp_path)
        refusal = limited.run("feed", tmp_path / "ward", status=2).stderr
        assert re.search("may write|authorization failed", refusal)
    with rights_of("watch", open_door):
        assert "sim0-0001" in limited.run("watch", "--once").stdout
    with rights_of("dead-letters", open_door):
        limited.run("dead-letters")
    with rights_of("feed", open_door):
        limited.run("feed", tmp_path / "ward")


@contextmanager
def rights_of(command, broker):
    """Grant what the manual's table lists for a command: read, then write."""
    row = next(row for row in MANUAL.read_text().splitlines() if row.startswith(f"| `{command}`"))
    rights = []
    for operation, cell in zip(("READ", "WRITE"), row.split("|")[2:4], strict=True):
        cell = cell.replace("inputs", " ".join(f"`{n}`" for n in Topics("icu").inputs.values()))
        for name in re.findall(r"`icu(\.[\w.-]+)`", cell.replace("raw topics", "`icu.hl7`")):
            kind = "GROUP" if name == ".worker" else "TOPIC"
            resource = kind, broker.settings.topic_prefix + name, "LITERAL"
            rights.append((*resource, "User:limited", "*", operation, "ALLOW"))
    admin = clients.admin(broker.settings)
    for answer in admin.create_acls([AclBinding(*right) for right in rights]).values():
        answer.result()
    yield
    for answer in admin.delete_acls([AclBindingFilter(*right) for right in rights]).values():
        answer.result()


def test_a_wrong_password_is_named_as_such_and_is_not_printed(apache_server):
    good = apache_server.sasl("SCRAM-SHA-256")
    assert clients.reach(KafkaSettings(**good)).brokers
    settings = KafkaSettings(**good | {"sasl_password": "hunter2"})
    with pytest.raises(InputError, match="refused the sign-in") as refusal:
        clients.reach(settings)
    assert "hunter2" not in str(refusal.value)


def test_a_broker_whose_certificate_is_not_trusted_or_not_its_own_is_refused(
    apache_server, tmp_path
):
    good = apache_server.sasl()
    other_name = good["broker"].replace("127.0.0.1", "localhost")
    for change in ({"tls_ca_file": str(Certificates(tmp_path).ca)}, {"broker": other_name}):
        with pytest.raises(InputError, match="could not agree on TLS"):
            clients.reach(KafkaSettings(**good | change))


def test_a_key_without_its_password_is_an_error_rather_than_a_prompt(apache_server):
    with pytest.raises(InputError, match="`tls_key_password`"):
        clients.reach(KafkaSettings(**apache_server.mutual_tls() | {"tls_key_password": None}))


def test_a_broker_that_is_gone_is_called_unreachable_and_nothing_else_is_said(capfd):
    with embedded_broker() as address:
        settings = KafkaSettings(broker=address)
    with pytest.raises(InputError, match=f"{address} is unreachable"):
        clients.reach(settings, timeout=0)
    assert capfd.readouterr().err == ""
