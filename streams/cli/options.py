"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from streams.cli.configuration import configured
from streams.kafka.worker.settings import WorkerSettings

BrokerOption = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="The Kafka broker, or several with commas.")
]
ModelsOption = Annotated[
    str | None, typer.Option(help="A folder of models, or the word `example`.")
]
RawTopicOption = Annotated[
    list[str] | None, typer.Option(help="A topic of HL7 v2 or FHIR messages. Repeat for more.")
]


def raw_topics(config: Path | None) -> tuple[str, ...]:
    return configured(WorkerSettings, config).raw_topics
