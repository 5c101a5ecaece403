"""Ages from birth dates, and making sure that the engine knows of every child."""

from contextlib import suppress
from datetime import date
from functools import lru_cache

from streams.engine.policy import HOUR
from streams.feeds.records import Record

_OLDEST = 125  # monitors and registries use dates such as 1899-12-30 for "unknown"


@lru_cache(maxsize=4096)
def age_on(day: date, born: str) -> float | None:
    """The whole years since a date, in HL7's or FHIR's spelling."""
    digits = born.replace("-", "")
    with suppress(ValueError):
        birth = date(int(digits[:4]), int(digits[4:6] or 1), int(digits[6:8] or 1))
        years = day.year - birth.year - ((day.month, day.day) < (birth.month, birth.day))
        if 0 <= years <= _OLDEST:
            return float(years)
    return None


def raises_stated_age(record: Record | None, age: float, from_lab: bool) -> bool:
    """A wrong date on a result must not stop an adult being scored, so the oldest stands.

    A monitor that is given no birth date may send the day on which it was connected.
    """
    if age < 1 and not from_lab:
        return False
    return record is None or record.stated_age is None or age > record.stated_age


def age_to_tell(record: Record, time: float, minimum_age: float) -> float | None:
    """A child's age, hourly because the engine forgets; an adult's if it was told otherwise."""
    age, told_at = record.stated_age if record.age is None else record.age, record.child_told_at
    if age is None or age >= minimum_age:
        return None if told_at is None else age
    return age if told_at is None or abs(time - told_at) >= HOUR else None
