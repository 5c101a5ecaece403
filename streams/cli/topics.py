from typing import Annotated

import typer

from streams.cli.configuration import ConfigOption, configured
from streams.cli.options import BrokerOption, raw_topics
from streams.kafka.settings import KafkaSettings


def command(
    broker: BrokerOption = None,
    partitions: Annotated[
        int | None,
        typer.Option(min=1, help="The most workers that can share the load. Default: 12."),
    ] = None,
    replicas: Annotated[
        int | None, typer.Option(min=1, help="Default: 3, or as many as there are brokers.")
    ] = None,
    retention_days: Annotated[
        float | None,
        typer.Option(
            min=0.01, max=36_500, help="How long records can be replayed. Default: the broker's."
        ),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Create the topics that are missing, and list them all. No existing topic is changed."""
    from streams.kafka.topics import Topics, create_topics, inspect_topics

    settings = configured(KafkaSettings, config, broker=broker)
    raw = raw_topics(config)
    created = create_topics(
        settings, partitions=partitions, replicas=replicas, retention_days=retention_days, raw=raw
    )
    found = inspect_topics(settings, [*Topics(settings.topic_prefix).all, *raw])
    width = max(map(len, found), default=0)
    print(f"{'topic':{width}}  partitions  replicas  keeps")
    for name, topic in found.items():
        print(
            f"{name:{width}}  {topic.partitions:10}  {topic.replicas:8}  "
            f"{_keeps(topic.config):15}  {'created' if name in created else 'was there'}"
        )


def _keeps(config: dict[str, str]) -> str:
    if not config:
        return "unknown"
    if config["cleanup.policy"] == "compact":
        return "latest of a key"
    days = int(config["retention.ms"]) / 86_400_000
    return f"{days:g} days" if days >= 0 else "everything"
