"""`extract`: from archived messages to a cohort folder."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from streams.cli.configuration import ConfigOption
from streams.cli.raw_feeds import (
    CensusOption,
    SourcesArgument,
    TestMessagesOption,
    TopicsOption,
    new_intake,
    raw_messages,
)
from streams.cli.source import TimezoneOption
from streams.errors import InputError
from streams.events import Event
from streams.terminal import printable

_BATCH = 5000


def command(
    sources: SourcesArgument,
    out: Annotated[Path, typer.Option(help="A new or empty folder for the cohort.")],
    topics: TopicsOption = None,
    timezone: TimezoneOption = None,
    census: CensusOption = None,
    accept_test_messages: TestMessagesOption = False,
    config: ConfigOption = None,
) -> None:
    """Make a cohort to train on, as Parquet, from past HL7 or FHIR messages in files or Kafka."""
    from streams.cohorts.from_events import write_events
    from streams.feeds.tally import Tally

    intake, tally = new_intake(config, timezone, census, accept_test_messages), Tally()
    messages = raw_messages(sources, topics, config, intake)

    def batches() -> Iterator[list[Event]]:
        batch: list[Event] = []
        for message in messages:
            result = intake.apply(message)
            tally.add(message, result)
            batch += result.events
            if len(batch) >= _BATCH:
                intake.changes()  # nothing is checkpointed, so this only lets them go
                yield batch
                batch = []
        print(*tally.lines(), sep="\n", file=sys.stderr)
        if not tally.events:
            raise InputError("The messages gave no events. `decode` says why, for each one.")
        yield batch

    rows = write_events(batches(), out)
    tables = ", ".join(f"{count:,} in {table}" for table, count in rows.items())
    print(printable(f"Wrote {out}. Rows: {tables}."))
