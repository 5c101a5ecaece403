"""Alerts as plain text. Whatever came from a topic is made printable here."""

from datetime import UTC, datetime

from streams.events import Alert, Reason, RecentValue
from streams.terminal import printable


def title(predictor: str) -> str:
    return printable(predictor.replace("_", " "))


def percent(risk: float) -> str:
    return f"{risk:.1%}" if risk < 0.0995 else f"{risk:.0%}"


def place(unit: str | None, bed: str | None) -> str:
    return printable(" ".join(filter(None, (unit, bed))))


def when(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def alert_line(alert: Alert, *, stale: bool = False) -> str:
    """One alert on one line, with its chief reason and its caveats."""
    evidence = alert.evidence
    reasons = [reason for reason in evidence.reasons if reason.kind != "rule"]
    parts = [
        when(alert.time),
        f"{alert.state}{' (old news)' if stale else ''}".ljust(9),
        alert.predictor.ljust(11),
        " ".join(filter(None, (alert.patient_id, alert.unit, alert.bed))),
        evidence.summary,
        *(f"Chiefly: {reason.text}." for reason in reasons[:1]),
        *evidence.caveats,
    ]
    return printable("  ".join(parts))


def quiet_line(seconds: float) -> str:
    return f"NO SCORES FOR {seconds / 60:,.0f} MIN: risks are old. Check the worker and the feeds."


def reason_line(reason: Reason) -> str:
    share = "" if reason.share is None else f"{reason.share:.0%}"
    return printable(f"{share:>4}  {reason.text}")


def recent_line(recent: list[RecentValue]) -> str:
    """Such as `MAP 71 68 64 mmHg; lactate 4.1 mmol/L`."""
    by_name: dict[str, list[RecentValue]] = {}
    for value in recent:
        by_name.setdefault(value.name, []).append(value)
    parts = []
    for name, values in by_name.items():
        style = ".0f" if name == "map" else ".4g"
        numbers = [format(each.value, style) for each in values if each.value is not None]
        words = ["MAP" if name == "map" else name, *numbers, values[-1].unit]
        parts.append(" ".join(filter(None, words)))
    return printable("; ".join(parts))


def evidence_lines(alert: Alert, most_reasons: int) -> list[str]:
    """The chief reasons, then the recent values that they rest on."""
    reasons = [reason for reason in alert.evidence.reasons if reason.kind != "rule"]
    lines = [reason_line(reason) for reason in reasons[:most_reasons]]
    inputs = {"map", *(name for reason in reasons[:most_reasons] for name in reason.inputs)}
    if recent := [value for value in alert.evidence.recent if value.name in inputs]:
        lines.append(f"last  {recent_line(recent)}")
    return lines
