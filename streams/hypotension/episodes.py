"""Find hypotensive episodes in the pressure itself, and label each minute."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from streams.cohort import Cohort
from streams.engine.policy import Policy
from streams.engine.pressures import HIGHEST_MAP, LOWEST_MAP
from streams.hypotension.definition import (
    LONGEST_LEAD,
    LOW_MAP,
    LOW_MINUTES,
    SHORTEST_LEAD,
    WINDOW_MINUTES,
)
from streams.learning.stays import locate, number_stays, suspended

RECOVERY_MINUTES = 30

# A minute's `key` puts all stays on one line, too far apart for any window to span two.
_STAY_STRIDE = 2**34
KEY = pl.col("stay") * _STAY_STRIDE + pl.col("time").dt.epoch("us") // 60_000_000


@dataclass(frozen=True)
class Labels:
    """Both tables are sorted by `key`, and have `stay`, `patient_id` and `time`.

    `minutes` has a row for each minute with a value: `map`, `watched` (the patient is scored, and
    readings are dense enough to show an episode), `judged`, `positive`, `lead` (minutes to the
    next onset, or null) and `first` (no episode has begun yet in this stay).
    `episodes` has a row for each onset, with the episode's last minute as `end`.
    """

    stays: pl.DataFrame
    minutes: pl.DataFrame
    episodes: pl.DataFrame


def label_minutes(cohort: Cohort, policy: Policy) -> Labels:
    stays = number_stays(cohort, policy)
    readings = locate(cohort.map.select("patient_id", "time", "map"), stays).with_columns(key=KEY)
    minutes = _minute_values(readings)
    keys, stay = minutes["key"].to_numpy(), minutes["stay"].to_numpy()
    low = keys[minutes["map"].to_numpy() <= LOW_MAP]

    starts, ends = _full_windows(low)
    onsets = low[np.searchsorted(low, starts)]
    record = readings.group_by("stay").agg(pl.col("key").max())
    last_keys = np.zeros(len(stays), np.int64)
    last_keys[record["stay"].to_numpy()] = record["key"].to_numpy()
    dense_starts, dense_ends = _full_windows(keys)
    watched = (
        _within(keys, dense_starts - LONGEST_LEAD, dense_ends)
        & stays["scored"].to_numpy()[stay]
        & ~suspended(minutes, cohort.exclusions).to_numpy()
    )
    in_episode = _within(keys, onsets - SHORTEST_LEAD + 1, ends + RECOVERY_MINUTES)
    judged = watched & ~in_episode & (keys <= last_keys[stay] - LONGEST_LEAD)

    minutes = minutes.with_columns(onset=np.isin(keys, onsets), watched=watched, judged=judged)
    next_onset = pl.when("onset").then("key").backward_fill().over("stay")
    minutes = minutes.with_columns(
        lead=next_onset - pl.col("key"), first=pl.col("onset").cum_sum().over("stay") == 0
    ).with_columns(positive=pl.col("lead").is_between(SHORTEST_LEAD, LONGEST_LEAD).fill_null(False))
    episodes = minutes.filter("onset").select(
        "key",
        "stay",
        "patient_id",
        "time",
        end=pl.col("time") + pl.duration(minutes=pl.lit(pl.Series(ends - onsets))),
    )
    return Labels(stays, minutes.drop("onset"), episodes)


def _minute_values(readings: pl.DataFrame) -> pl.DataFrame:
    return (
        readings.filter(pl.col("map").is_between(LOWEST_MAP, HIGHEST_MAP, "none"))
        .group_by("key")
        .agg(pl.col("stay", "patient_id", "time").first(), pl.col("map").mean())
        .with_columns(pl.col("time").dt.truncate("1m"))
        .sort("key")
    )


def _full_windows(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last minutes of each union of windows that hold `LOW_MINUTES` of `keys`."""
    first, last = keys[: 1 - LOW_MINUTES], keys[LOW_MINUTES - 1 :]
    fits = last - first < WINDOW_MINUTES
    starts, ends = last[fits] - WINDOW_MINUTES + 1, first[fits] + WINDOW_MINUTES - 1
    if not len(starts):
        return starts, ends
    apart = starts[1:] > ends[:-1] + 1
    return starts[np.append(True, apart)], ends[np.append(apart, True)]


def _within(keys: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Whether each key is in any of the closed spans, whose starts and ends are both sorted."""
    return np.searchsorted(starts, keys, "right") > np.searchsorted(ends, keys, "left")
