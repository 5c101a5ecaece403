"""What the worker says about records that have waited, and about records that never come."""

from tests.engine.fakes import reading, story, trace
from tests.kafka.worker.harness import accepted, alerts, caught_up, minutes_ago, publish, until


def test_the_first_start_publishes_only_what_still_stands_and_an_outage_marks_the_rest_stale(
    broker, start
):
    recovered = trace(0, [62.0] + [85.0] * 29)
    still_at_risk = trace(0, [85.0] * 29 + [62.0], patient="p2")
    publish(broker, recovered + still_at_risk, timestamp=minutes_ago(16))
    publish(broker, [reading(30, 85.0), reading(30, 62.0, "p2")])
    worker = start(broker).ready()
    alerts(broker, 1)
    caught_up(broker)
    worker.stop()
    assert [(a.patient_id, a.state, stale) for a, stale in accepted(broker)] == [
        ("p2", "raised", False)
    ]
    assert len(broker.read(broker.topics.scores)) == 4

    publish(broker, trace(31, [62.0] + [85.0] * 59), timestamp=minutes_ago(16))
    publish(broker, [reading(91, 62.0)], timestamp=minutes_ago(14))
    start(broker, wall_clock=True).ready()
    caught_up(broker)
    assert [(a.state, stale) for a, stale in accepted(broker) if a.patient_id == "p1"] == [
        ("raised", True),
        ("cleared", True),
        ("raised", False),
    ]


def test_a_first_start_on_a_feed_that_died_long_ago_pages_nobody(apache, start):
    publish(apache, [reading(0, 62.0)], timestamp=minutes_ago(600))
    start(apache).ready()
    alerts(apache, 1)
    assert [(alert.state, stale) for alert, stale in accepted(apache)] == [("raised", True)]


def test_a_dead_feed_gives_no_signal_and_shows_in_health(broker, start):
    limits = {"arterial_silence_minutes": 0.025, "dead_map_minutes": 0.02}
    worker = start(broker, wall_clock=True, **limits).ready()
    publish(broker, [reading(0, 85.0)])
    assert story(alerts(broker, 1)) == [(0.025, "no_signal", "silence")]
    until(lambda: "dead_feed:map" in worker.get("/health"), "the feed to count as dead")
    assert '"ok":true' in worker.get("/readyz")
