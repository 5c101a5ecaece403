"""SOURCE and its options: a cohort folder, or a stretch of the input topics."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli.configuration import configured
from streams.engine.policy import Policy
from streams.errors import InputError
from streams.events import Event
from streams.kafka.settings import KafkaSettings
from streams.zones import zone_named

if TYPE_CHECKING:
    from streams.cohort import Cohort

SCHEME = "kafka://"

SourceArgument = Annotated[str, typer.Argument(help="A cohort folder, or kafka://HOST:PORT.")]
FromOption = Annotated[
    str | None,
    typer.Option("--from", metavar="TIME", help="Only events from this date or time on."),
]
ToOption = Annotated[
    str | None, typer.Option("--to", metavar="TIME", help="Only events before this date or time.")
]
OutcomesOption = Annotated[
    Path | None,
    typer.Option(help="A table of patient_id, time and outcome, in place of the folder's own."),
]
TimezoneOption = Annotated[
    str | None, typer.Option(help="The zone of times that have none, such as Europe/Oslo.")
]


@dataclass(frozen=True)
class Source:
    """Where events come from, as the command line gave it."""

    location: str
    start: str | None = None
    end: str | None = None
    outcomes: Path | None = None
    timezone: str | None = None
    config: Path | None = None

    @property
    def is_kafka(self) -> bool:
        return self.location.lower().startswith(SCHEME)

    @property
    def in_order(self) -> bool:
        """Whether `events` is sure to be in time order. Topics are in order of arrival."""
        return not self.is_kafka

    def kafka(self) -> KafkaSettings:
        broker = self.location[len(SCHEME) :].rstrip("/")
        return configured(KafkaSettings, self.config, broker=broker or None)

    def span(self) -> tuple[datetime | None, datetime | None]:
        start = parse_moment(self.start, "--from", self.timezone) if self.start else None
        end = parse_moment(self.end, "--to", self.timezone) if self.end else None
        if start and end and start >= end:
            raise InputError("--from must be before --to, which is itself left out.")
        return start, end

    def events(self) -> Iterator[list[Event]]:
        """Batches of events, with a progress bar. Topics are never held whole."""
        if self.is_kafka:
            from streams.kafka.history import read_events

            policy = configured(Policy, self.config)
            return read_events(self.kafka(), *self.span(), policy=policy, tell=note)
        return _with_progress(self.cohort())

    def cohort(self) -> "Cohort":
        from streams.cohorts.folder import read_cohort, read_table

        span = self.span()
        # Read first, so that a slip in this file is found before a year of topics is.
        outcomes = read_table(self.outcomes, "outcomes", self.timezone) if self.outcomes else None
        if self.is_kafka:
            from streams.cohorts.from_events import cohort_from_events

            cohort = cohort_from_events(self.events(), f"{self.kafka().topic_prefix} topics")
            # Delivery is at least once, so topics hold repeats that a table would not.
            tables = {name: getattr(cohort, name) for name in ("map", "alarms", "labs")}
            cohort = replace(
                cohort, **{n: t.unique(maintain_order=True) for n, t in tables.items()}
            )
        else:
            cohort = read_cohort(Path(self.location), self.timezone)
        if outcomes is not None:
            cohort = replace(cohort, outcomes=outcomes)
        cohort = cohort.between(*span)
        if any(span) and not cohort.event_count():
            raise InputError(f"{self.location} has no events between --from and --to.")
        return cohort

    def to_label(self, outcome: str | None) -> "Cohort":
        """The cohort to learn from or to judge on, with only this kind of outcome."""
        from streams.learning.outcomes import with_outcome

        cohort, (start, _) = with_outcome(self.cohort(), outcome), self.span()
        return cohort.without_stays_over_by(start) if start else cohort


def parse_moment(text: str, option: str, timezone: str | None) -> datetime:
    """A date is its midnight, in `timezone` or else in UTC. A time of day needs a zone."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise InputError(
            f"{option} takes a date or time such as 2026-03-01 or 2026-03-01T08:00Z, not {text!r}."
        ) from None
    if not moment.tzinfo:
        if not timezone and len(text.strip()) > len("2026-03-01"):
            raise InputError(f"{option} has no zone. Add Z or an offset, or give --timezone.")
        moment = moment.replace(tzinfo=zone_named(timezone) if timezone else UTC)
    if not datetime.min.replace(tzinfo=UTC) <= moment <= datetime.max.replace(tzinfo=UTC):
        raise InputError(f"{option} is off the calendar in UTC. For no limit, leave it out.")
    return moment


def note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


def _with_progress(cohort: "Cohort") -> Iterator[list[Event]]:
    from streams.progress import progress

    with progress("Events", cohort.event_count()) as advance:
        for batch in cohort.events():
            yield batch
            advance(len(batch))
