"""Measures in words and figures, for the page and the terminal alike."""

from collections.abc import Mapping

from streams.evaluation.bootstrap import Estimates
from streams.evaluation.contenders import burden_keys
from streams.evaluation.metrics import Result
from streams.learning.judge import Judge
from streams.terminal import printable

_SHARES = ("caught", "published_caught", "published_standing", "published_precision", "afrr")
_PLACES = {"auroc": 3, "average_precision": 3, "brier": 4, "published_median_lead_minutes": 0}


class Words:
    """The name and the format of each of one predictor's measures."""

    def __init__(self, judge: Judge) -> None:
        self.wording = wording = judge.wording
        events, burden = f"{wording.event.capitalize()}s", wording.burden.capitalize()
        burdens = {key: f"{burden}, at {r:.0%} caught" for r, key in burden_keys(judge).items()}
        self.burdens = list(burdens)
        self.headline = ["auroc", *burdens]
        self._names = {
            "model": "Model",
            "baseline": "Simple rule",
            "auroc": "AUROC",
            "average_precision": "Average precision",
            **burdens,
            "caught": f"{events} caught",
            wording.burden_key: burden,
            "published_caught": f"{events} caught by a new alert",
            "published_standing": f"{events} with an alert standing in time",
            "published_precision": "Alerts followed by the outcome",
            "published_alerts_per_day": "Alerts raised a patient-day",
            "ongoing_alerts_per_day": "Notices of pressure already low, a patient-day",
            "published_median_lead_minutes": "Median warning, minutes",
            "brier": "Brier score",
            "observed_over_expected": "Outcomes observed over expected",
            **wording.names,
        }

    def name(self, key: str) -> str:
        return self._names[key]

    def value(self, key: str, value: float | None, *, signed: bool = False) -> str:
        """A difference of two shares is in points."""
        if value is None:
            return "n/a"
        sign = "+" if signed else ""
        is_burden = key.startswith(self.wording.burden_key)
        if (
            key in _SHARES
            or key.startswith("sensitivity")
            or (is_burden and self.wording.burden_is_share)
        ):
            return f"{value * 100:{sign}z.1f}{'' if signed else '%'}"
        return f"{value:{sign}z,.{_PLACES.get(key, 2)}f}"

    def interval(self, key: str, estimates: Estimates, *, signed: bool = False) -> str:
        bounds = estimates["intervals"].get(key)
        return " to ".join(self.value(key, bound, signed=signed) for bound in bounds or ())


def summary(results: Mapping[str, Result], skipped: Mapping[str, str]) -> str:
    """Each verdict with the figures that it rests on."""
    lines = [f"{predictor}: skipped. {why}" for predictor, why in skipped.items()]
    for predictor, result in results.items():
        metrics, words = result.metrics, Words(result.trial.judge)
        judged = metrics["judged_on"]
        lines += [
            f"{predictor}: {metrics['verdict']['headline']}",
            f"  {judged['people']:,} people, {judged['events']:,} {words.wording.event}s; "
            f"judged by {judged['design']}",
        ]
        for key in words.headline:
            figures = (
                f"{side} {words.value(key, metrics[side][key])} "
                f"({words.interval(key, metrics[side]) or 'no interval'})"
                for side in ("model", "baseline")
            )
            lines.append(f"  {words.name(key)}: {', '.join(figures)}")
        for task, scored in metrics["forecasts"].items():
            lines.append(
                f"  {words.name(task)}, right of {scored['records']}: model "
                f"{scored['model']['by_threshold']} by threshold and {scored['model']['by_rank']} "
                f"by rank, baseline {scored['baseline']['by_rank']} by rank"
            )
        lines += [f"  {caveat}" for caveat in metrics["verdict"]["caveats"]]
    return "\n".join(map(printable, lines))
