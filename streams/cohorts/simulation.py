"""A seeded, simulated ward: for demos, tests and load, never for claims of accuracy."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count
from math import ceil

import numpy as np
import polars as pl
from numpy.random import Generator

from streams.cohort import TIME, Cohort
from streams.cohorts.ward import observations, pressure
from streams.cohorts.ward.catalogue import ALARMS, LABS, PLANTED
from streams.cohorts.ward.pressure import DAY, EPISODE_AFTER, EPISODE_BEFORE
from streams.engine.policy import HOUR, MINUTE
from streams.errors import InputError

MOST_BEDS = 100_000
MOST_HOURS = 24 * 3660
MOST_EVENTS = 100_000_000
# For each bed, in a day.
CODE_BLUES, EPISODES = 0.25, 0.5
_MEDIAN_STAY = 30 * HOUR
_CUFF_SHARE = 0.2
_CODE_BLUE_AFTER = observations.SPELL_HOURS[1] * HOUR
_UNITS = ("MICU", "SICU", "CCU")


@dataclass
class _Stay:
    """Times are seconds: `admitted` since the ward opened, the others since admission."""

    bed: int
    admitted: int
    length: int
    cuff: bool
    onsets: list[float] = field(default_factory=list)
    code_blue: float | None = None
    cause: str = ""


def simulate(
    beds: int = 20,
    hours: float = 24,
    *,
    seed: int = 0,
    interval: int = 60,
    end: datetime | None = None,
    code_blues_per_bed_day: float = CODE_BLUES,
    episodes_per_bed_day: float = EPISODES,
) -> Cohort:
    """The `hours` of a ward up to `end`, or to now, with a line read every `interval` seconds.

    The same arguments, `end` among them, give the same cohort. Deteriorations are far more
    frequent than in life, so that a short demo has some; they are planted where a stay has room.
    """
    _check(beds, hours, seed, interval, end)
    seconds = ceil(hours * HOUR)
    opened = int((end or datetime.now(UTC)).timestamp()) - seconds
    return _ward(
        beds, opened, seconds, seed, interval, code_blues_per_bed_day, episodes_per_bed_day
    )


def wards_from(start: datetime, beds: int, seed: int = 0, interval: int = 60) -> Iterator[Cohort]:
    """One day after another without end, each with new patients, who leave as it closes.

    These do run past now: whoever publishes them must wait for each event's time.
    """
    _check(beds, 24, seed, interval, None)
    for day in count():
        opened = int(start.timestamp() + day * DAY)
        ward = _ward(beds, opened, int(DAY), seed + day, interval, CODE_BLUES, EPISODES)
        closed = pl.col("discharged").fill_null(_time(pl.lit(opened + DAY)))
        yield replace(ward, stays=ward.stays.with_columns(closed))


def _ward(
    beds: int,
    opened: int,
    seconds: int,
    seed: int,
    interval: int,
    code_blues_per_bed_day: float,
    episodes_per_bed_day: float,
) -> Cohort:
    rng = np.random.default_rng(seed)
    stays = _occupy(rng, beds, seconds)
    bed_days = beds * seconds / DAY
    _plant_code_blues(rng, stays, ceil(code_blues_per_bed_day * bed_days))
    _plant_episodes(rng, stays, ceil(episodes_per_bed_day * bed_days))

    ids = pl.Series([f"sim{seed}-{number:04}" for number in range(1, len(stays) + 1)])
    plan = pl.DataFrame(
        [(s.bed, s.admitted, s.length, s.cuff, s.code_blue) for s in stays],
        {"bed": int, "admitted": int, "length": int, "cuff": bool, "code_blue": float},
        orient="row",
    ).with_columns(pl.col("admitted") + opened, patient_id=ids)
    left = pl.col("admitted") + pl.col("length")
    stay_rows = plan.with_columns(
        admitted=_time(pl.col("admitted")),
        discharged=_time(pl.when(left < opened + seconds).then(left)),
        age=rng.normal(64, 15, len(stays)).clip(19, 95).round(),
        sex=rng.choice(["F", "M"], len(stays)),
        unit=_pick(_UNITS, pl.col("bed") % len(_UNITS)),
        bed=(pl.col("bed") + 1).cast(pl.String),
    )
    outcomes = plan.drop_nulls("code_blue").with_columns(
        time=_time(pl.col("admitted") + pl.col("code_blue")), outcome=pl.lit("code_blue")
    )
    return Cohort.of(
        f"simulated ward {seed}",
        simulated=True,
        stays=stay_rows,
        outcomes=outcomes,
        **_named(_observe(rng, stays, interval), plan),
    )


def _check(beds: int, hours: float, seed: int, interval: int, end: datetime | None) -> None:
    if not (1 <= beds <= MOST_BEDS and 0 < hours <= MOST_HOURS):
        raise InputError(f"A ward has 1 to {MOST_BEDS:,} beds, and lasts above 0 and to 10 years.")
    if not 1 <= interval <= 60 or seed < 0:
        raise InputError("The interval is from 1 to 60 seconds, and the seed is 0 or more.")
    if end is not None and (end.tzinfo is None or end.year < 1900 or end > datetime.now(UTC)):
        raise InputError("A ward's end needs a zone, as in 2025-03-01T08:00Z, and must be past.")
    if beds * hours * HOUR / interval > MOST_EVENTS:
        raise InputError(
            f"That ward has over {MOST_EVENTS:,} readings. "
            "Ask for fewer beds or hours, or a longer interval."
        )


def _occupy(rng: Generator, beds: int, seconds: int) -> list[_Stay]:
    """Every bed is taken at the start, and again a little after each discharge."""
    stays = []
    for bed in range(beds):
        time = 0
        while time < seconds:
            length = np.clip(rng.lognormal(np.log(_MEDIAN_STAY), 0.6), 4 * HOUR, 14 * DAY)
            if not time:
                length *= rng.uniform(0.2, 1)
            cuff = rng.random() < _CUFF_SHARE
            stays.append(_Stay(bed, time, int(min(length, seconds - time)), cuff))
            time += int(length + rng.uniform(0.5, 2) * HOUR)
    return sorted(stays, key=lambda stay: stay.admitted)


def _plant_code_blues(rng: Generator, stays: list[_Stay], wanted: int) -> None:
    roomy = [stay for stay in stays if stay.length > _CODE_BLUE_AFTER + HOUR]
    causes = list(PLANTED)
    for number, place in enumerate(rng.permutation(len(roomy))[:wanted]):
        stay = roomy[place]
        stay.code_blue = rng.uniform(_CODE_BLUE_AFTER, stay.length - 10 * MINUTE)
        stay.cause = causes[number % len(causes)]


def _plant_episodes(rng: Generator, stays: list[_Stay], wanted: int) -> None:
    """Episodes go in slots that do not overlap, and only where a line can show them."""
    slot = EPISODE_BEFORE + EPISODE_AFTER + HOUR
    slots = [(s, n * slot) for s in stays if not s.cuff for n in range(int(s.length // slot))]
    for place in rng.permutation(len(slots))[:wanted]:
        stay, start = slots[place]
        stay.onsets.append(start + EPISODE_BEFORE + rng.uniform(0, HOUR))


def _observe(rng: Generator, stays: list[_Stay], interval: int) -> dict[str, pl.DataFrame]:
    """Each table as numbers, with `stay` for the patient and `code` for the alarm or test."""
    columns: dict[str, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for number, stay in enumerate(stays):
        length, cuff = stay.length, stay.cuff
        step = int(rng.choice([15, 30, 60]) * MINUTE) if cuff else interval
        times = np.arange(rng.integers(min(step, 60)), length, step)
        level = pressure.true_map(rng, times, length, stay.onsets)
        spells = observations.spells(rng, length, stay.code_blue, stay.cause)
        for table, rows in {
            "map": pressure.readings(rng, times, level, length, cuff=cuff),
            "alarms": observations.alarms(rng, length, spells, (times, level), cuff=cuff),
            "labs": observations.labs(rng, length, spells),
        }.items():
            kept = np.flatnonzero(rows["time"] < length)
            kept = kept[np.argsort(rows["time"][kept], kind="stable")]
            columns[table]["stay"].append(np.full(len(kept), number, np.uint32))
            for column, values in rows.items():
                columns[table][column].append(values[kept])
    return {
        table: pl.DataFrame({column: np.concatenate(parts.pop(column)) for column in list(parts)})
        for table, parts in columns.items()
    }


def _named(tables: dict[str, pl.DataFrame], plan: pl.DataFrame) -> dict[str, pl.DataFrame]:
    stay, code = pl.col("stay"), pl.col("code")
    admitted = pl.lit(plan["admitted"]).gather(stay)
    details = {
        "map": {"source": _pick(("arterial", "cuff"), pl.lit(plan["cuff"]).gather(stay))},
        "alarms": {
            "alarm": _pick(tuple(ALARMS), code),
            "value": pl.col("value").fill_nan(None),
            "technical": _pick(tuple(kind.technical for kind in ALARMS.values()), code),
        },
        "labs": {
            "test": _pick(tuple(LABS), code),
            "unit": _pick(tuple(kind.unit for kind in LABS.values()), code),
            "flag": _pick(("L", "N", "H"), pl.col("side") + 1),
            "collected": _time(admitted + pl.col("collected")),
        },
    }
    return {
        table: rows.with_columns(
            patient_id=pl.lit(plan["patient_id"]).gather(stay),
            time=_time(admitted + pl.col("time")),
            **details[table],
        )
        for table, rows in tables.items()
    }


def _pick(choices: tuple[object, ...], place: pl.Expr) -> pl.Expr:
    return pl.lit(pl.Series(choices)).gather(place.cast(pl.UInt32))


def _time(seconds: pl.Expr) -> pl.Expr:
    return (seconds.cast(pl.Int64) * 1_000_000).cast(TIME)
