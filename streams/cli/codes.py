"""`codes`: what a site still has to map."""

import sys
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
from streams.terminal import printable


def command(
    sources: SourcesArgument,
    models: Annotated[
        str | None,
        typer.Option(help="Also list what these models never saw: a folder, or `example`."),
    ] = None,
    topics: TopicsOption = None,
    timezone: TimezoneOption = None,
    census: CensusOption = None,
    accept_test_messages: TestMessagesOption = False,
    config: ConfigOption = None,
) -> None:
    """List the codes and units in raw feeds that are not mapped, the most frequent first."""
    from streams.feeds.inventory import Inventory
    from streams.feeds.tally import Tally

    inventory, tally = Inventory(_learned(models) if models else None), Tally()
    intake = new_intake(config, timezone, census, accept_test_messages)
    for message in raw_messages(sources, topics, config, intake):
        inventory.add(message)
        tally.add(message, intake.apply(message))

    rows = [
        (f"{times:,}", kind, printable(name), problem, printable(text))
        for times, kind, name, problem, text in inventory.findings()
    ]
    if rows:
        rows.insert(0, ("Count", "Kind", "Code", "Problem", "The sender's name for it"))
        count, kind, name, problem = (max(len(row[at]) for row in rows) for at in range(4))
        for row in rows:
            line = f"{row[0]:>{count}}  {row[1]:{kind}}  {row[2]:{name}}  {row[3]:{problem}}"
            print(f"{line}  {row[4]}".rstrip())
    else:
        print("No unmapped code or unit is in the messages that could be read.")
    sys.stdout.flush()
    print(*tally.lines(), sep="\n", file=sys.stderr)


def _learned(location: str) -> dict[str, set[str]]:
    from streams.models import load_models

    data = [model.card.data for model in load_models(location)]
    return {
        "alarm": {name for one in data for name in one.alarms},
        "lab": {name for one in data for name in one.tests},
    }
