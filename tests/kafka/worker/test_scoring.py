"""A real worker on a real broker, when nothing fails."""

import msgspec

from streams.engine.engine import Engine
from streams.events import Score
from tests.kafka.worker.harness import (
    SIMPLE_MODELS,
    alerts,
    by_patient,
    caught_up,
    publish,
    replayed,
)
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
