"""The engine's settings: who is scored, and when an alert is published."""

from typing import Annotated

from msgspec import Meta, Struct

MINUTE = 60.0
HOUR = 3600.0

Positive = Annotated[float, Meta(gt=0, le=1e6)]


class Policy(Struct, frozen=True):
    """Scoring and alerts."""

    units: Annotated[
        tuple[str, ...], Meta(description="Skip patients known to be elsewhere. Empty: all units.")
    ] = ()
    minimum_age: Annotated[
        float, Meta(ge=0, description="Skip patients known to be younger, in years.")
    ] = 18
    history_hours: Annotated[
        Positive, Meta(description="How much of each patient's past is kept.")
    ] = 24
    history_cap: Annotated[
        int, Meta(ge=1, description="The most alarms, and the most labs, kept for a patient.")
    ] = 4000
    late_hours: Annotated[
        Positive, Meta(description="An event this far behind the patient's newest is refused.")
    ] = 6
    ahead_minutes: Annotated[
        Positive, Meta(description="An event this far ahead of its Kafka timestamp is refused.")
    ] = 5
    forget_hours: Annotated[
        Positive, Meta(description="A patient's state ends after this long with no events.")
    ] = 72
    rescore_minutes: Annotated[
        Positive, Meta(description="A sign of life renews a code blue score this old.")
    ] = 15
    arterial_silence_minutes: Annotated[
        Positive, Meta(description="`no_signal` this long after an arterial reading.")
    ] = 10
    cuff_silence_minutes: Annotated[
        Positive, Meta(description="`no_signal` this long after a cuff reading.")
    ] = 240
    monitor_silence_minutes: Annotated[
        Positive, Meta(description="`no_signal` for code blue after no alarm, lab or reading.")
    ] = 240
    quiet_minutes: Annotated[
        Positive, Meta(description="After `raised`, only a worsening is raised for this long.")
    ] = 30
    worsening_odds: Annotated[
        float, Meta(gt=1, description="The odds must grow this many times to be a worsening.")
    ] = 3
    clear_odds: Annotated[
        float, Meta(gt=0, le=1, description="Clear below this part of the threshold's odds.")
    ] = 0.5
    clear_minutes: Annotated[
        Positive, Meta(description="An improvement must last this long to clear an alert.")
    ] = 15
    low_map: Annotated[Positive, Meta(description="Pressure is low at or below this, mmHg.")] = 60
    low_minutes: Annotated[
        Positive, Meta(description="`ongoing` once pressure has been low for this long.")
    ] = 5
    low_worsening_mmhg: Annotated[
        Positive, Meta(description="`ongoing` again when pressure falls this much further.")
    ] = 10
    low_reminder_minutes: Annotated[
        Positive, Meta(description="`ongoing` again this often while pressure stays low.")
    ] = 60

    def covers(self, age: float | None, unit: str | None) -> bool:
        """Whether such a patient is scored. What is unknown excludes nobody."""
        if age is not None and age < self.minimum_age:
            return False
        return not (unit and self.units) or unit.casefold() in map(str.casefold, self.units)
