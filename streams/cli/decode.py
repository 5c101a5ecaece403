"""`decode`: try HL7 and FHIR files at a desk."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from streams.cli.configuration import ConfigOption
from streams.cli.raw_feeds import CensusOption, TestMessagesOption, new_intake
from streams.cli.source import TimezoneOption
from streams.events import Event, Pressure
from streams.terminal import printable


def command(
    files: Annotated[
        list[Path], typer.Argument(help="Files (plain or .gz) or folders, read in the order given.")
    ],
    timezone: TimezoneOption = None,
    census: CensusOption = None,
    accept_test_messages: TestMessagesOption = False,
    config: ConfigOption = None,
) -> None:
    """Print the events in HL7 v2 or FHIR files, one JSON object a line.

    Causes of refusal go to standard error, and make the exit status 1.
    """
    from streams.feeds.archive import files_in, merge_files
    from streams.feeds.tally import Tally

    intake, tally = new_intake(config, timezone, census, accept_test_messages), Tally()
    for named in [files_in([path]) for path in files]:
        for message, path, number in merge_files(named, intake.parse):
            result = intake.apply(message)
            tally.add(message, result)
            sys.stdout.buffer.writelines(map(_line, result.events))
            for cause, detail in result.refusals:
                sys.stdout.flush()
                where = f"{path}: message {number}"
                print(printable(f"{where}: refused ({cause}): {detail}"), file=sys.stderr)
    sys.stdout.flush()
    print(*tally.lines(), sep="\n", file=sys.stderr)
    if tally.refused:
        raise typer.Exit(1)


def _line(event: Event) -> bytes:
    """As the topic would carry it, with its type, and with a pressure's source spelled out."""
    import msgspec

    fields = {"type": event.kind} | msgspec.to_builtins(event)
    if isinstance(event, Pressure):
        fields["source"] = event.source
    return msgspec.json.encode(fields) + b"\n"
