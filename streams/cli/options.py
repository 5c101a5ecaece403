"""Options that several commands share."""

from typing import Annotated

import typer

BrokerOption = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="The Kafka broker, or several with commas.")
]
