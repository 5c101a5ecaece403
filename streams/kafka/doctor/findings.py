"""What a check has to say."""

from typing import Literal, NamedTuple

from streams.engine.policy import HOUR, MINUTE


class Finding(NamedTuple):
    """The text holds nothing about a patient, so a report can be pasted into a ticket."""

    verdict: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str


def duration(seconds: float) -> str:
    for unit, length in (("days", 24 * HOUR), ("h", HOUR), ("min", MINUTE)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
