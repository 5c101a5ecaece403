"""A real worker is given marked patients, good and bad, and everything that it says is searched."""

import json
from datetime import UTC, datetime, timedelta
from urllib.request import urlopen

import msgspec
import pytest

from streams.events import Alarm, Lab, Pressure, Stay
from streams.feeds.hl7_writer import to_hl7
from streams.models import save_models
from tests.brokers.apache import free_ports
from tests.kafka.worker.harness import SIMPLE_MODELS, Worker, publish, send, until
from tests.kafka.worker.launcher import FAULTY_ALARM

MARK = "Zqxv"
VALUES = ("41.7319", "163.5521", "7.80913")
MAP, RATE, LACTATE = map(float, VALUES)


def marked_events(patient):
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=12)
    place = {"unit": f"{patient}-unit", "bed": f"{MARK}-bed", "encounter": f"{MARK}-visit"}
    return [
        Stay(patient, start, "admit", **place),
        Lab(patient, start, f"{MARK}-test", LACTATE, "mmol/L", "H"),
        Alarm(patient, start, f"{MARK}-alarm", RATE),
        *(Pressure(patient, start + timedelta(minutes=n), MAP) for n in range(10)),
    ]


def broken(topics):
    good = msgspec.json.encode(marked_events(MARK)[-1])
    _, hl7 = to_hl7(marked_events(MARK)[-1])
    values = [
        (topics.map, good[:-3]),
        (topics.map, good.replace(b"}", b',"source":"%s"}' % MARK.encode())),
        (topics.map, good.replace(b'"time":"2', b'"time":"3')),
        (topics.stays, good),
        (topics.alarms, msgspec.json.encode(Alarm(MARK, datetime.now(UTC), FAULTY_ALARM, RATE))),
        (topics.hl7, hl7.replace(b"MSH", b"\xff")),
        (topics.hl7, b'{"resourceType": "Observation", "subject": "%s"' % MARK.encode()),
    ]
    return [(topic, MARK, value) for topic, value in values]


@pytest.mark.parametrize("level", ["debug", "error"])
def test_no_identifier_or_value_is_in_the_logs_or_the_metrics(embedded, tmp_path, level):
    models, topics = tmp_path / "models", embedded.topics
    save_models(SIMPLE_MODELS, models)
    (port,) = free_ports(1)
    worker = Worker(
        embedded,
        tmp_path / "worker",
        models=models,
        raw_topics=topics.hl7,
        log_level=level,
        metrics_port=port,
    )
    try:
        worker.ready()
        publish(embedded, marked_events(f"{MARK}-1"))
        send(embedded, [(topics.hl7, *to_hl7(event)) for event in marked_events(f"{MARK}-2")])
        send(embedded, broken(topics))
        (models / "hypotension.json").write_text("{")
        until(lambda: len(embedded.read(topics.dead_letters)) == 7, "the dead letters")
        # The third patient is the one whom the model fails on, who has no signal.
        until(lambda: len({r.key() for r in embedded.read(topics.alerts)}) == 3, "the alerts")
        until(lambda: worker.logged("Kept the models"), "an error to be logged")
        with urlopen(f"http://127.0.0.1:{port}/metrics") as response:
            metrics = response.read().decode()
        worker.stop()
    finally:
        worker.kill()

    levels = {json.loads(line)["level"] for line in worker.log.splitlines()}
    assert "ZeroDivisionError" in worker.log  # whose message quotes the patient
    assert ("debug" in levels) == (level == "debug")
    assert 'icu_streams_events_total{fate="applied",kind="lab"} 2.0' in metrics
    for secret in (MARK.lower(), MARK.encode().hex(), *VALUES):
        assert secret not in (worker.log + metrics).lower()
