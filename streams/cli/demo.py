from pathlib import Path
from typing import Annotated

import typer

from streams.cli.signals import stop_on_sigterm
from streams.cli.source import Source, TimezoneOption

BEDS = 16
HOURS = 14


def command(
    cohort: Annotated[
        Path | None, typer.Option(help="A cohort folder. Default: a simulated ward, sent as HL7.")
    ] = None,
    models: Annotated[str, typer.Option(help="A folder of models.")] = "example",
    seconds: Annotated[
        int, typer.Option(min=0, max=3600, help="Spread the events over at least this long.")
    ] = 25,
    timezone: TimezoneOption = None,
) -> None:
    """Run a ward through an embedded broker and a real worker, with the live board."""
    stop_on_sigterm()
    from streams.cohorts.simulation import simulate
    from streams.kafka.demo.run import run_demo
    from streams.kafka.demo.summary import summary, unaccounted
    from streams.models import load_models

    loaded = load_models(models)
    ward = Source(str(cohort), timezone=timezone).cohort() if cohort else simulate(BEDS, HOURS)
    run = run_demo(ward, models, seconds, as_hl7=cohort is None)
    for line in summary(run, ward, loaded):
        print(line)
    if unaccounted(run):
        raise typer.Exit(1)
