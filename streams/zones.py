"""Time zones by the names that people type."""

from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from streams.errors import InputError


@cache
def zone_named(name: str) -> ZoneInfo:
    """In any letter case. Its `key` is the name as the zone database spells it."""
    for known in available_timezones() - {"localtime", "Factory"}:
        if known.casefold() == name.strip().casefold():
            return ZoneInfo(known)
    raise InputError(f"{name!r} is not a time zone. Use a name such as Europe/Berlin or UTC.")
