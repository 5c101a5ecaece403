from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from streams.errors import InputError
from streams.terminal import printable

if TYPE_CHECKING:
    from streams.cohort import Cohort


def command(
    out: Annotated[Path, typer.Option(help="A new or empty folder for the cohort.")],
    beds: Annotated[int, typer.Option(help="How many beds the ward has.")] = 20,
    hours: Annotated[float | None, typer.Option(help="How long it runs. Default: 24.")] = None,
    days: Annotated[float | None, typer.Option(help="The same, in days.")] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives other patients and ids.")] = 0,
    interval: Annotated[int, typer.Option(help="Seconds between arterial readings, 1 to 60.")] = 60,
    end: Annotated[
        datetime | None,
        typer.Option(
            parser=datetime.fromisoformat,
            metavar="TIME",
            help="A past time, such as 2025-03-01T08:00Z, for repeatable output. Default: now.",
        ),
    ] = None,
    file_format: Annotated[
        Literal["csv", "csv.gz", "parquet", "hl7"],
        typer.Option("--format", help="A cohort's tables, or an archive of HL7 v2 messages."),
    ] = "csv",
) -> None:
    """Write a simulated ward, for demos, tests and load. It says nothing of accuracy."""
    from streams.cohorts.simulation import simulate
    from streams.cohorts.writing import write_cohort

    if days is not None:
        if hours is not None:
            raise InputError("Give --hours or --days, not both.")
        hours = 24 * days
    ward = simulate(beds, 24 if hours is None else hours, seed=seed, interval=interval, end=end)
    if file_format == "hl7":
        _write_hl7(ward, out)
    else:
        write_cohort(ward, out, file_format)
    print(
        f"Simulated {ward.stays.height:,} stays in {printable(str(out))}: "
        f"{ward.map.height:,} pressures, {ward.alarms.height:,} alarms, "
        f"{ward.labs.height:,} labs, {ward.outcomes.height:,} code blues."
    )


def _write_hl7(ward: "Cohort", out: Path) -> None:
    """`messages.hl7`, beside the outcomes, which no feed carries."""
    from streams.cohort import Cohort
    from streams.cohorts.writing import new_folder, write_cohort
    from streams.feeds.hl7_writer import to_hl7

    with new_folder(out) as draft:
        write_cohort(Cohort.of(ward.name, simulated=True, outcomes=ward.outcomes), draft, "csv")
        with (draft / "messages.hl7").open("wb") as archive:
            for events in ward.events():
                archive.writelines(message + b"\n" for _, message in map(to_hl7, events))
