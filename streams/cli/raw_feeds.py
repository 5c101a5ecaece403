"""The arguments of the commands that read raw messages, from files or from topics."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli.configuration import configured
from streams.cli.options import raw_topics
from streams.cli.source import Source, note
from streams.engine.policy import Policy
from streams.errors import InputError
from streams.feeds.site import Site

if TYPE_CHECKING:
    from streams.feeds.intake import Intake
    from streams.feeds.message import Message

SourcesArgument = Annotated[
    list[str],
    typer.Argument(help="Files (plain or .gz) and folders of HL7 or FHIR, or kafka://HOST:PORT."),
]
TopicsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--raw-topic", help="May be repeated. Default: the `raw_topics` setting, or PREFIX.hl7."
    ),
]
CensusOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="A CSV of who is in bed when the messages begin.")
]
TestMessagesOption = Annotated[
    bool,
    typer.Option("--accept-test-messages", help="Read messages marked as training or debugging."),
]

_PROGRESS_STEP = 1000


def new_intake(
    config: Path | None, timezone: str | None, census: str | None, accept_test_messages: bool
) -> "Intake":
    from streams.cli.census import intake_maker

    site = configured(
        Site,
        config,
        timezone=timezone,
        census=census,
        accept_test_messages=accept_test_messages or None,
    )
    return intake_maker(site, configured(Policy, config))({})


def raw_messages(
    sources: list[str], topics: list[str] | None, config: Path | None, intake: "Intake"
) -> Iterator["Message"]:
    """Every message, parsed and merged by time."""
    kafka = [source for name in sources if (source := Source(name, config=config)).is_kafka]
    if not kafka:
        if topics:
            raise InputError("--raw-topic goes with kafka://HOST:PORT, not with files.")
        return _from_files([Path(name) for name in sources], intake)
    if len(sources) > 1:
        raise InputError("Give either files and folders, or one kafka://HOST:PORT.")
    from streams.kafka.history import read_raw
    from streams.kafka.topics import Topics

    settings = kafka[0].kafka()
    names = topics or raw_topics(config)
    batches = read_raw(
        settings, names or [Topics(settings.topic_prefix).hl7], intake.parse, tell=note
    )
    return (message for batch in batches for message, _ in batch)


def _from_files(paths: list[Path], intake: "Intake") -> Iterator["Message"]:
    from streams.feeds.archive import files_in, merge_files
    from streams.progress import progress

    with progress("Messages", None) as advance:
        for count, filed in enumerate(merge_files(files_in(paths), intake.parse), 1):
            yield filed.message
            if count % _PROGRESS_STEP == 0:
                advance(_PROGRESS_STEP)
