import pytest

from streams.errors import InputError
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics, create_topics, inspect_topics


def test_default_prefix_gives_the_documented_names():
    names = set(Topics(KafkaSettings().topic_prefix).all)
    kinds = ("map", "alarms", "labs", "stays", "alerts", "scores", "dead-letters")
    assert {f"icu.{kind}" for kind in kinds} <= names


def test_creating_again_changes_nothing_and_inspecting_creates_nothing(broker):
    assert create_topics(broker.settings) == []
    for _ in range(2):
        found = inspect_topics(broker.settings, [*broker.topics.all, "absent"])
        assert tuple(found) == broker.topics.all
    assert {found[name].partitions for name in broker.topics.by_patient} == {4}


def test_changelogs_are_compacted_and_the_rest_keep_the_days_asked_for(apache):
    fresh = apache.using(topic_prefix=f"{apache.settings.topic_prefix}b")
    create_topics(fresh.settings, partitions=1, retention_days=2)
    for name, topic in inspect_topics(fresh.settings, fresh.topics.all).items():
        if name in fresh.topics.changelogs:
            assert topic.config["cleanup.policy"] == "compact"
        else:
            assert topic.config["retention.ms"] == "172800000"


def test_another_partition_count_than_the_existing_is_refused(broker):
    with pytest.raises(InputError, match="has 4, and 6 were asked for"):
        create_topics(broker.settings, partitions=6)


def test_more_replicas_than_brokers_is_refused_with_the_brokers_reason(apache):
    fresh = apache.using(topic_prefix=f"{apache.settings.topic_prefix}b")
    with pytest.raises(InputError, match=r"would not create .*replication factor"):
        create_topics(fresh.settings, replicas=3)
