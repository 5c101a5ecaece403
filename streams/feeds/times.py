"""HL7's and FHIR's times, as instants in UTC. A missing zone is never taken to be UTC."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple

from streams.feeds.refusals import RefusedError

# HL7's digits, whose fraction may lack its dot, or ISO 8601.
_TIME = re.compile(
    r"(\d{4})-?(\d\d)-?(\d\d)[T ]?(\d\d):?(\d\d)(?::?(\d\d)(?:[.,]?(\d{1,9}))?)?"
    r" ?(Z|[+-]\d\d(?::?[0-5]\d)?)?",
    re.ASCII,
)
_COARSE = re.compile(r"\d{4}(-?\d\d){0,3}(Z|[+-]\d\d:?\d\d)?", re.ASCII)
_CLOCK_SLACK = 300.0
_LONGEST = 64
_LIVE = 2 * 3600.0


class Stamp(NamedTuple):
    """A time as written, with its own offset if it has one, and the instant that they give."""

    local: datetime
    offset: tzinfo | None
    instant: datetime | None


def gives_minute(text: str) -> bool:
    """False for nothing, or for a bare date, which says too little to order events by."""
    return bool(text) and (len(text) > 16 or not _COARSE.fullmatch(text))


class Clock:
    """Reads the times of one message.

    The hour that repeats each autumn is settled by when the record was `received`, or, for old
    messages, by the time of the `previous` one in the same file or partition.
    """

    def __init__(self, zone: tzinfo | None, received: float | None, previous: float | None) -> None:
        self._zone, self._received, self._previous = zone, received, previous
        self.sent: datetime | None = None

    def set_by_header(self, text: str) -> None:
        """Take MSH-7. If it cannot be read, only what has no time of its own will be refused."""
        try:
            self.sent = self.read(text, "MSH-7")
        except RefusedError:
            return
        self._received = self.sent.timestamp()
        # Where the site's zone agrees, it also knows the offset before the clocks changed.
        offset = _stamp(text).offset
        own = self._zone and self.sent.astimezone(self._zone).utcoffset()
        if offset and offset.utcoffset(None) != own:
            self._zone = offset

    def read(self, text: str, field: str) -> datetime:
        try:
            local, _, instant = _stamp(text[:_LONGEST])
        except ValueError:
            fault = "is not a time" if gives_minute(text) else "gives no time of day"
            raise RefusedError("bad_time", f"{field} {fault}") from None
        if instant is not None:
            return instant
        if self._zone is None:
            raise RefusedError("no_timezone", f"{field} has no zone: set `timezone`")
        earlier, later = _instants(local, self._zone)
        return later if later > earlier and self._has_reached(earlier, later) else earlier

    def first_of(self, *candidates: tuple[str, str]) -> datetime:
        """Read the first (text, field) that gives a minute."""
        for text, field in candidates:
            if gives_minute(text):
                return self.read(text, field)
        fields = ", ".join(field for _, field in candidates)
        raise RefusedError("bad_time", f"no time of day in {fields}")

    def _has_reached(self, earlier: datetime, later: datetime) -> bool:
        if self._received is not None and self._received < later.timestamp() + _LIVE:
            return later.timestamp() <= self._received + _CLOCK_SLACK
        return self._previous is not None and earlier.timestamp() < self._previous - _CLOCK_SLACK


@lru_cache(maxsize=1024)
def _stamp(text: str) -> Stamp:
    match = _TIME.fullmatch(text)
    if match is None or not "1900" <= match[1] < "2200":
        raise ValueError
    year, month, day, hour, minute, second, fraction, zone = match.groups("")
    local = datetime.fromisoformat(f"{year}{month}{day}T{hour}{minute}{second or '00'}.{fraction}0")
    if not zone:
        return Stamp(local, None, None)
    offset = _offset(zone)
    return Stamp(local, offset, local.replace(tzinfo=offset).astimezone(UTC))


@lru_cache(maxsize=64)
def _offset(zone: str) -> timezone:
    digits = zone[1:].replace(":", "").ljust(4, "0")
    size = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return timezone(-size if zone[0] == "-" else size)


@lru_cache(maxsize=1024)
def _instants(local: datetime, zone: tzinfo) -> tuple[datetime, datetime]:
    earlier = local.replace(tzinfo=zone)
    return earlier.astimezone(UTC), earlier.replace(fold=1).astimezone(UTC)
