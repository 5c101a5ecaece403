"""Turn a budget of alerts a patient-day into a threshold."""

import numpy as np
import polars as pl

from streams.engine.lifecycle import AlertCycle
from streams.engine.policy import HOUR, MINUTE, Policy

_STEPS = 11


class AlertRates:
    """What the life cycle would publish on these scores, at any threshold.

    It sees risks alone, so it also counts alerts that `ongoing` would have replaced.
    """

    def __init__(self, scores: pl.DataFrame, policy: Policy) -> None:
        self._policy = policy
        self._scores = scores.sort("patient_id", maintain_order=True)
        self._times = self._scores["time"].dt.epoch("us").to_numpy() / 1e6
        self._risks = self._scores["risk"].to_numpy()
        self._ends = self._scores["patient_id"].rle().struct.field("len").cum_sum().to_numpy()
        gaps = np.delete(np.diff(self._times), self._ends[:-1] - 1)
        watched = np.minimum(gaps, policy.monitor_silence_minutes * MINUTE).sum()
        self.days = max(float(watched), HOUR) / (24 * HOUR)

    def changes(self, threshold: float) -> pl.DataFrame:
        """`patient_id`, `time` and `state` of each alert, raised or cleared."""
        rows, states = [], []
        time_at, risk_at = self._times.item, self._risks.item
        high = np.flatnonzero(self._risks >= threshold).tolist()
        row = end = 0
        # While nothing is raised, only a risk at the threshold can change anything.
        for first in high:
            if first < row:
                continue
            if first >= end:
                cycle, end = AlertCycle(), int(self._ends[self._ends.searchsorted(first, "right")])
            for row in range(first, end):
                if change := cycle.on_score(time_at(row), risk_at(row), threshold, self._policy):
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
