"""Turn a budget of alerts a patient-day into a threshold."""

import numpy as np
import polars as pl

from streams.engine.lifecycle import AlertCycle
from streams.engine.policy import HOUR, MINUTE, Policy

_STEPS = 11


class AlertRates:
    """How often the life cycle would raise an alert on these scores, at any threshold.

    It sees risks alone, so it also counts alerts that `ongoing` would have replaced.
    """

    def __init__(self, scores: pl.DataFrame, policy: Policy) -> None:
        seconds = pl.col("time").dt.epoch("us") / 1e6
        patients = scores.select("patient_id", seconds, "risk").partition_by("patient_id")
        self._policy = policy
        self._series = [(p["time"].to_numpy(), p["risk"].to_numpy()) for p in patients]
        longest_gap = policy.monitor_silence_minutes * MINUTE
        watched = sum(np.minimum(np.diff(times), longest_gap).sum() for times, _ in self._series)
        self.days = max(float(watched), HOUR) / (24 * HOUR)

    def per_day(self, threshold: float) -> float:
        raised = 0
        for times, risks in self._series:
            if risks.max() < threshold:
                continue
            on_score = AlertCycle().on_score
            for time, risk in zip(times.tolist(), risks.tolist(), strict=True):
                change = on_score(time, risk, threshold, self._policy)
                raised += change is not None and change.state == "raised"
        return raised / self.days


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
