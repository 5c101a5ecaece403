import signal
import subprocess

import msgspec

from streams.engine.engine import Engine
from streams.kafka import clients
from tests.brokers.fixtures import CLI, Broker
from tests.engine.fakes import LevelModel, reading
from tests.kafka.worker.harness import minutes_ago, send


def publish(broker, events, **headers):
    """As a worker that crashed and published everything again would."""
    out = Engine([LevelModel()]).apply(events)
    producer = clients.producer(broker.settings)
    for topic, outputs in ((broker.topics.scores, out.scores), (broker.topics.alerts, out.alerts)):
        for output in outputs * 2:
            producer.produce(topic, msgspec.json.encode(output), output.patient_id, headers=headers)
        producer.produce(topic, b"not JSON")
    assert producer.flush(30) == 0


def test_once_prints_the_board_of_what_was_published_before(broker):
    publish(broker, [reading(0, 85, "calm"), reading(0, 62, "ill")])
    board = broker.run("watch", "--once").stdout
    assert "2 patients" in board
    assert board.index("ill") < board.index("RAISED") < board.index("calm")


def test_without_a_terminal_each_alert_is_one_line_and_sigterm_ends_it_cleanly(broker):
    publish(broker, [reading(0, 62, "first")], stale="true")
    with subprocess.Popen([*CLI, "watch"], env=broker.env, stdout=subprocess.PIPE) as watch:
        try:
            first = watch.stdout.readline()
            publish(broker, [reading(0, 62, "second")])
            second = watch.stdout.readline()
        finally:
            watch.send_signal(signal.SIGTERM)
        assert watch.stdout.read() == b""
    assert watch.returncode == 0
    assert b"raised (old news)  hypotension  first" in first
    assert b"raised     hypotension  second" in second


def test_without_a_terminal_it_says_when_the_scores_have_stopped(embedded):
    (score,) = Engine([LevelModel()]).apply([reading(0, 85)]).scores
    record = embedded.topics.scores, "p1", msgspec.json.encode(score)
    send(embedded, [record], timestamp=minutes_ago(10))
    with subprocess.Popen([*CLI, "watch"], env=embedded.env, stdout=subprocess.PIPE) as watch:
        try:
            assert watch.stdout.readline().startswith(b"NO SCORES FOR 10 MIN")
        finally:
            watch.kill()


def test_the_broker_command_prints_a_loopback_address_that_has_the_topics():
    with subprocess.Popen([*CLI, "broker"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            listing = Broker.at(address).using(topic_prefix="icu").run("topics").stdout
        finally:
            server.send_signal(signal.SIGTERM)
    assert address.startswith("127.0.0.1:")
    assert "icu.alerts" in listing
    assert "created" not in listing
    assert server.returncode == 0
