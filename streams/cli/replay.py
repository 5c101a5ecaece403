"""`replay`."""

from pathlib import Path
from typing import Annotated

import typer

from streams.cli.configuration import ConfigOption, configured
from streams.cli.source import (
    FromOption,
    Source,
    SourceArgument,
    TimezoneOption,
    ToOption,
)
from streams.engine.policy import Policy


def command(
    source: SourceArgument,
    models: Annotated[str, typer.Option(help="A folder of models, or the word example.")],
    out: Annotated[Path, typer.Option(help="The folder for scores.jsonl and alerts.jsonl.")],
    start: FromOption = None,
    end: ToOption = None,
    timezone: TimezoneOption = None,
    config: ConfigOption = None,
) -> None:
    """Write the scores and alerts that the worker would have published."""
    from streams.engine.engine import Engine
    from streams.evaluation.files import prepare_folder
    from streams.evaluation.recording import record
    from streams.models import load_models

    engine = Engine(load_models(models), configured(Policy, config))
    prepare_folder(out)
    events = Source(source, start, end, timezone=timezone, config=config)
    print(record(engine, events.events(), out, in_order=events.in_order))
    print(f"Wrote {out / 'scores.jsonl'} and {out / 'alerts.jsonl'}")
