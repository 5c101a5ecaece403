import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from streams.cli.configuration import ConfigOption, configured
from streams.cli.options import BrokerOption, raw_topics
from streams.cli.signals import stop_on_sigterm
from streams.cli.source import FromOption, Source, TimezoneOption, ToOption, note
from streams.errors import InputError
from streams.kafka.settings import KafkaSettings


def command(
    cohort: Annotated[Path | None, typer.Argument(help="A cohort folder.")] = None,
    broker: BrokerOption = None,
    speed: Annotated[
        float | None, typer.Option(help="Times real time. Default: as fast as it can.")
    ] = None,
    message_format: Annotated[
        Literal["json", "hl7"],
        typer.Option("--format", help="JSON to the input topics, or HL7 v2 to a raw topic."),
    ] = "json",
    topic: Annotated[
        str | None,
        typer.Option(help="The raw topic for HL7. Default: the product's own, PREFIX.hl7."),
    ] = None,
    live_beds: Annotated[
        int | None,
        typer.Option(help="In place of a cohort, a simulated ward in real time, until Ctrl-C."),
    ] = None,
    start: FromOption = None,
    end: ToOption = None,
    timezone: TimezoneOption = None,
    config: ConfigOption = None,
) -> None:
    """Publish a cohort's events in time order. Their times are never changed."""
    from streams.kafka import clients
    from streams.kafka.feeding import Feed
    from streams.kafka.pacing import paced
    from streams.kafka.topics import Topics, create_topics
    from streams.progress import progress

    if (cohort is None) == (live_beds is None):
        raise InputError("Give a cohort folder, or --live-beds for a simulated ward.")
    if cohort is None and (speed is not None or start or end):
        raise InputError("--live-beds runs in real time, so it takes no --speed, --from or --to.")
    if speed is not None and not 0 < speed < float("inf"):
        raise InputError("--speed must be a number above 0. Leave it out for full speed.")
    if topic and message_format != "hl7":
        raise InputError("--topic is for --format hl7. JSON goes to the four input topics.")

    settings = configured(KafkaSettings, config, broker=broker)
    topics = Topics(settings.topic_prefix)
    hl7_topic = (topic or topics.hl7) if message_format == "hl7" else None
    existing = clients.reach(settings).topics
    ward = Source(str(cohort), start, end, None, timezone, config).cohort() if cohort else None
    if any(name not in existing for name in ([hl7_topic] if hl7_topic else topics.inputs.values())):
        created = create_topics(settings, raw=[hl7_topic] if hl7_topic else [])
        note(f"Created {', '.join(created)}.")
    if hl7_topic and hl7_topic not in raw_topics(config):
        note(f"A worker reads this only with --raw-topic {hl7_topic}.")

    feed, began = Feed(settings, hl7_topic), time.monotonic()
    stop_on_sigterm()
    try:
        if ward:
            with progress("Feeding", ward.event_count()) as advance:
                for events in paced(ward.events(), speed) if speed else ward.events():
                    feed.send(events)
                    advance(len(events))
        elif live_beds is not None:
            feed.send_live_ward(live_beds)
    finally:
        print(f"Delivered {feed.delivered.total():,} events in {time.monotonic() - began:.1f} s")
        for name, count in feed.delivered.most_common():
            print(f"  {count:>11,} to {name}")
