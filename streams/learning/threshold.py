"""Turn a budget of alerts a patient-day into a threshold."""

from math import isnan

import numpy as np
import polars as pl

from streams.engine.lifecycle import AlertCycle
from streams.engine.policy import HOUR, MINUTE, Policy

_STEPS = 11
_CALM = pl.struct(
    first=False, after_silence=False, may_clear=True, low_map=pl.lit(None, pl.Float64)
)


class AlertRates:
    """What the life cycle would publish on these scores, at any threshold.

    With the `circumstances` column of `score_cohort` it raises just what the engine would.
    Without, it takes every patient to be monitored throughout, at a pressure that is not low.
    """

    def __init__(self, scores: pl.DataFrame, policy: Policy) -> None:
        if "circumstances" not in scores.columns:
            scores = scores.with_columns(circumstances=_CALM)
        self._policy = policy
        self._scores = scores = scores.sort("patient_id", maintain_order=True)
        self._times = scores["time"].dt.epoch("us").to_numpy() / 1e6
        self._risks = scores["risk"].to_numpy()
        first, self._after_silence, self._may_clear, self._low_map = (
            column.to_numpy() for column in scores["circumstances"].struct.unnest()
        )
        begins = first | scores["patient_id"].is_first_distinct().to_numpy()
        self._ends = np.append(np.flatnonzero(begins)[1:], len(scores))
        gaps = np.diff(self._times)[~begins[1:]]
        watched = np.minimum(gaps, policy.monitor_silence_minutes * MINUTE).sum()
        self.days = max(float(watched), HOUR) / (24 * HOUR)

    def changes(self, threshold: float) -> pl.DataFrame:
        """`patient_id`, `time` and `state` of each alert: raised, ongoing or cleared."""
        rows, states, policy = [], [], self._policy
        time_at, risk_at, low_at = self._times.item, self._risks.item, self._low_map.item
        silence_before, may_clear_at = self._after_silence.item, self._may_clear.item
        stirring = np.flatnonzero((self._risks >= threshold) | ~np.isnan(self._low_map)).tolist()
        row = end = 0
        # While nothing stands, only a risk at the threshold or a low pressure changes anything.
        for first in stirring:
            if first < row:
                continue
            if first >= end:
                cycle, end = AlertCycle(), int(self._ends[self._ends.searchsorted(first, "right")])
            for row in range(first, end):
                now, low = time_at(row), low_at(row)
                if silence_before(row):
                    cycle.on_silence(now)
                change = cycle.on_score(
                    now,
                    risk_at(row),
                    threshold,
                    policy,
                    may_clear_at(row),
                    None if isnan(low) else low,
                )
                if change and change.state != "restored":
                    rows.append(row)
                    states.append(change.state)
                if not cycle.standing:
                    break
            row += 1
        alerts = self._scores.select(
            pl.col("patient_id", "time").gather(pl.Series(rows, dtype=pl.UInt32))
        )
        return alerts.with_columns(state=pl.Series(states, dtype=pl.String))

    def per_day(self, threshold: float) -> float:
        return int((self.changes(threshold)["state"] == "raised").sum()) / self.days


def threshold_for_budget(scores: pl.DataFrame, alerts_per_day: float, policy: Policy) -> float:
    """The lowest threshold from which upward the scores stay within the budget.

    The rate is not monotone: a very low threshold raises once a stay and never clears.
    So walk down from the top until the budget is passed, and bisect only that last step.
    """
    rates = AlertRates(scores, policy)
    risks = scores["risk"].to_numpy()

    def threshold_at(share_above: float) -> float:
        return max(round(float(np.quantile(risks, 1 - share_above)), 6), 1e-6)

    within = 0.0
    for over in np.geomspace(0.001, 0.3, _STEPS).tolist():
        if rates.per_day(threshold_at(over)) > alerts_per_day:
            for _ in range(4):
                middle = (within + over) / 2
                if rates.per_day(threshold_at(middle)) > alerts_per_day:
                    over = middle
                else:
                    within = middle
            break
        within = over
    return threshold_at(within)
