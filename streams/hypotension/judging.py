"""Judge hypotension scores minute by minute."""

from dataclasses import replace

import numpy as np
import polars as pl

from streams.cohort import Cohort
from streams.compiled import compiled
from streams.engine.policy import Policy
from streams.hypotension.definition import (
    LONGEST_LEAD,
    LOW_MAP,
    LOW_MINUTES,
    SHORTEST_LEAD,
    WINDOW_MINUTES,
)
from streams.hypotension.episodes import KEY, Labels, label_minutes
from streams.learning.curves import LOWEST, Curve
from streams.learning.fit import CannotLabelError
from streams.learning.judge import Challenge, Judge, Wording
from streams.learning.stays import locate

BEDSIDE_MAP = 65.0
BASELINE_MINUTES = 5
STALE_MINUTES = 5
QUIET_MINUTES = 30
DAY_MINUTES = 1440
# Entrants knew only that 10 to 16 of test set B's 40 records were H.
SET_B_RECORDS, SET_B_MOST_H = 40, 16

# Rounded, or the running sum's error would break ties between equal means.
_BASELINE = -pl.col("map").rolling_mean_by("key", f"{BASELINE_MINUTES}i").round(6)
# A minute's mean is not known until the minute ends.
_MINUTE_END = pl.col("time") + pl.duration(microseconds=59_999_999)


def judge(cohort: Cohort, policy: Policy) -> "HypotensionJudge":
    if cohort.map.is_empty():
        raise CannotLabelError("it has no `map` table.")
    return HypotensionJudge(label_minutes(cohort, policy), cohort.forecasts)


class HypotensionJudge(Judge):
    wording = Wording(
        event="episode",
        baseline="the mean MAP of the last five minutes",
        burden="false alerts a patient-day",
        burden_key="false_alerts_per_day",
        burden_is_share=False,
        names={
            "map_below_65": "MAP below 65",
            "first_episodes": "Up to each stay's first episode",
            "map_still_above_65": "While MAP is still above 65",
            "event_1": "Event I",
            "event_2": "Event II",
        },
        notes={
            "map_below_65": "The usual bedside alarm, with the same quiet period of 30 minutes."
        },
    )
    lead_minutes = (SHORTEST_LEAD, LONGEST_LEAD)
    no_events = (
        f"its pressures show no episode ({LOW_MINUTES} of {WINDOW_MINUTES} minutes at "
        f"{LOW_MAP:g} mmHg or less) that could have been foreseen. "
        "That takes a reading each minute, in a stay that is scored. Cuff readings are too sparse."
    )
    outcome, stand_in = "hypotension", False

    def __init__(self, labels: Labels, forecasts: pl.DataFrame) -> None:
        self.labels, self.stays, self._forecasts = labels, labels.stays, forecasts
        self.judged = labels.minutes.filter("judged")
        self._keys = keys = self.judged["key"].to_numpy()
        self._stay = self.judged["stay"].to_numpy().astype(np.int32)
        onsets = labels.episodes["key"].to_numpy()
        reachable = np.searchsorted(keys, onsets - SHORTEST_LEAD, "right") > np.searchsorted(
            keys, onsets - LONGEST_LEAD
        )
        self.events = labels.episodes.filter(reachable)
        self.days = self.by_stay(labels.minutes.filter("watched")) / DAY_MINUTES

    def label(self, rows: pl.DataFrame) -> pl.DataFrame:
        labels = self.judged.select("key", "lead", "positive")
        keyed = locate(rows, self.stays).with_columns(key=KEY)
        return keyed.join(labels, on="key", maintain_order="left").drop("key")

    def watched(self, rows: pl.DataFrame) -> pl.DataFrame:
        keyed = locate(rows, self.stays).with_columns(key=KEY)
        return keyed.join(self.labels.minutes.filter("watched"), on="key", how="semi").drop("key")

    def risks(self, scores: pl.DataFrame) -> np.ndarray:
        """The risk of each row of `judged`: the latest score that is not stale."""
        keyed = (
            locate(scores.select("patient_id", "time", "risk"), self.stays)
            .sort("stay", "time", maintain_order=True)
            .select(pl.col("risk").cast(pl.Float64), key=KEY)
        )
        latest = self.judged.select("key").join_asof(keyed, on="key", tolerance=STALE_MINUTES)
        return latest["risk"].fill_null(LOWEST).to_numpy()

    def ranking(self, scores: pl.DataFrame) -> Curve:
        positive = self.judged["positive"].to_numpy()
        return Curve.of_samples(self.risks(scores), positive, self._stay, len(self.stays))

    def alerting(self, scores: pl.DataFrame) -> Curve:
        risks, keys, onsets = self.risks(scores), self._keys, self.events["key"].to_numpy()
        order = np.argsort(-risks, kind="stable")
        caught, false = _lower_threshold(
            order,
            np.searchsorted(keys, keys + QUIET_MINUTES),
            np.searchsorted(onsets, keys + SHORTEST_LEAD),
            np.searchsorted(onsets, keys + LONGEST_LEAD, "right"),
        )
        changed = (caught != 0) | (false != 0)
        return Curve(
            risk=risks[order[changed]],
            stay=self._stay[order[changed]],
            caught=caught[changed],
            false=false[changed],
            events=self.by_stay(self.events),
            exposure=self.by_stay(self.judged) / DAY_MINUTES,
        )

    def baseline(self) -> pl.DataFrame:
        return self.labels.minutes.select("patient_id", _MINUTE_END, risk=_BASELINE)

    def baseline_at(self, moments: pl.DataFrame) -> pl.DataFrame:
        risks = self.labels.minutes.select("key", risk=_BASELINE)
        keyed = locate(moments.drop("risk"), self.stays).with_columns(key=KEY)
        return keyed.join(risks, on="key", maintain_order="left").drop("key", "stay")

    def comparators(self) -> dict[str, pl.DataFrame]:
        below = pl.col("map") < BEDSIDE_MAP
        return {"map_below_65": self.labels.minutes.select("patient_id", _MINUTE_END, risk=below)}

    def subsets(self) -> dict[str, Judge]:
        episodes = self.labels.episodes
        return {
            "first_episodes": self._only(
                pl.col("first"), episodes.unique("stay", keep="first", maintain_order=True)
            ),
            "map_still_above_65": self._only(pl.col("map") > BEDSIDE_MAP, episodes),
        }

    def challenges(self) -> dict[str, Challenge]:
        """The 2009 challenge's events. Event I is test set A, or groups H1 and C1."""
        forecasts = self._forecasts.with_columns(
            pl.col("group").fill_null("").str.to_uppercase(),
            positive=pl.col("label").str.to_uppercase() == "H",
        )
        tasks = {
            "event_1": forecasts.filter(pl.col("group").is_in(["A", "H1", "C1"])),
            "event_2": forecasts.filter(pl.col("group") != "A"),
        }
        return {
            name: Challenge(rows, _expected_h(rows)) for name, rows in tasks.items() if len(rows)
        }

    def _only(self, minutes: pl.Expr, episodes: pl.DataFrame) -> Judge:
        narrowed = self.labels.minutes.with_columns(pl.col("judged", "watched") & minutes)
        labels = replace(self.labels, minutes=narrowed, episodes=episodes)
        return HypotensionJudge(labels, self._forecasts)


def _expected_h(forecasts: pl.DataFrame) -> int:
    is_set_b = forecasts["group"].to_list() == ["B"] * SET_B_RECORDS
    return SET_B_MOST_H if is_set_b else int(forecasts["positive"].sum())


@compiled
def _lower_threshold(
    order: np.ndarray, after_quiet: np.ndarray, first_onset: np.ndarray, past_onset: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Let minutes reach the threshold in `order`, and give each one's change to both counts.

    A new alert silences those in its quiet period, which frees later minutes to alert. So the
    chain of alerts is mended from there until it meets the old one. This is exact at every
    threshold, where a grid of them would miss the best.
    """
    size = len(order)
    caught, false = np.zeros(size, np.int32), np.zeros(size, np.int32)
    reached, alerts = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    warnings = np.zeros(past_onset[-1] if size else 0, np.int32)

    def flip(minute: int, step: int) -> None:
        alerts[minute] = not alerts[minute]
        change = 1 if alerts[minute] else -1
        if first_onset[minute] == past_onset[minute]:
            false[step] += change
        for onset in range(first_onset[minute], past_onset[minute]):
            caught[step] -= warnings[onset] > 0
            warnings[onset] += change
            caught[step] += warnings[onset] > 0

    for step, minute in enumerate(order):
        reached[minute] = True
        earlier = minute - 1
        while earlier >= 0 and after_quiet[earlier] > minute and not alerts[earlier]:
            earlier -= 1
        if earlier >= 0 and after_quiet[earlier] > minute:
            continue
        quiet_until, unsettled_until = minute, minute + 1
        while minute < unsettled_until:
            wanted = reached[minute] and minute >= quiet_until
            if wanted and alerts[minute]:
                break
            if wanted:
                quiet_until = after_quiet[minute]
            if wanted != alerts[minute]:
                flip(minute, step)
                unsettled_until = after_quiet[minute]
            minute += 1
    return caught, false
