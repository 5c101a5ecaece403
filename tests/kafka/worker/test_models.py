"""Changing models under a running worker, and running them in shadow."""

from streams.models import save_models
from tests.engine.fakes import CountModel, LevelModel, alarm, reading, story
from tests.kafka.worker.harness import alerts, caught_up, publish, replayed, until


def test_a_broken_file_changes_nothing_and_a_new_model_starts_warm(broker, start, models):
    worker = start(broker).ready()
    (models / "code_blue.json").write_text("{")
    until(lambda: worker.metric("model_load_failures_total") == 1, "the file to be refused")
    events = [alarm(0), alarm(1), alarm(2)]
    publish(broker, events[:2])
    caught_up(broker)
    assert worker.metric("scores_total", predictor="code_blue") == 2

    # Three alarms pass this threshold, but only if the two before the swap are remembered.
    keener = CountModel(threshold=0.45)
    save_models([keener], models)
    until(lambda: worker.metric("model_info", model=keener.id), "the new model")
    publish(broker, events[2:])
    assert alerts(broker, 1) == replayed(events, [keener])


def test_a_shadow_model_publishes_only_to_the_shadow_topics(broker, start, tmp_path):
    shadow, topics = LevelModel(threshold=0.1), broker.topics
    save_models([shadow], tmp_path / "shadow")
    publish(broker, [reading(0, 80.0), reading(1, 64.0)])
    start(broker, shadow_models=tmp_path / "shadow").ready()
    caught_up(broker)
    assert story(alerts(broker)) == [(1, "raised", "threshold")]
    assert [alert.model for alert in alerts(broker, topic=topics.shadow_alerts)] == [shadow.id] * 2
    assert len(broker.read(topics.shadow_scores)) == 2
    assert not any(shadow.id.encode() in record.value() for record in broker.read(topics.scores))


def test_the_only_model_may_run_in_shadow(apache, start, models):
    publish(apache, [reading(0, 62.0)])
    start(apache, models=None, shadow_models=models).ready()
    assert alerts(apache, 1, apache.topics.shadow_alerts) == replayed([reading(0, 62.0)])
    assert apache.read(apache.topics.alerts) == apache.read(apache.topics.scores) == []
