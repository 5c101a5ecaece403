"""Say in plain words whether the model beats the baseline, no more strongly than the data can."""

from collections.abc import Sequence
from typing import Any

# With fewer, resampling people says little about the next hundred patients.
FEWEST_PEOPLE_WITH_EVENTS = 10
# A gap in the data is named in the verdict from this share on.
_NOTABLE_SHARE = 0.1

_HEADLINES = {
    "better": "The model beats the simple rule.",
    "partly_better": "The model beats the simple rule on some measures; the rest are unproven.",
    "unproven": "These data do not show that the model beats the simple rule.",
    "mixed": "The model is better than the simple rule on some measures, and worse on others.",
    "worse": "The model is worse than the simple rule.",
    "too_few": "Too few people had the outcome to tell whether the model beats the simple rule.",
    "not_independent": "No verdict: the model was judged on people it had learned from.",
}


def verdict(metrics: dict[str, Any], burden_keys: Sequence[str]) -> dict[str, Any]:
    """It rests on the intervals of model less baseline, in `auroc` and in both burdens."""
    intervals = metrics["difference"]["intervals"]
    standings = {"auroc": _standing(intervals["auroc"], 1)}
    standings |= {key: _standing(intervals[key], -1) for key in burden_keys}
    found = set(standings.values())
    if metrics["judged_on"]["people_trained_on"]:
        finding, standings = "not_independent", {}
    elif metrics["judged_on"]["people_with_events"] < FEWEST_PEOPLE_WITH_EVENTS:
        finding, standings = "too_few", {}
    elif "better" not in found:
        finding = "worse" if "worse" in found else "unproven"
    elif "worse" in found:
        finding = "mixed"
    else:
        finding = "partly_better" if "unproven" in found else "better"
    return {
        "finding": finding,
        "headline": _HEADLINES[finding],
        "standings": standings,
        "caveats": _caveats(metrics),
    }


def _standing(interval: list[float] | None, better_sign: int) -> str:
    if interval is None or interval[0] <= 0 <= interval[1]:
        return "unproven"
    return "better" if interval[0] * better_sign > 0 else "worse"


def _caveats(metrics: dict[str, Any]) -> list[str]:
    judged, models = metrics["judged_on"], metrics["models"]
    outcome, learned = (o.replace("_", " ") for o in (judged["outcome"], models[0]["outcome"]))
    caveats = []
    if judged["people_trained_on"]:
        caveats.append(
            f"{judged['people_trained_on']:,} of these {judged['people']:,} people were in the "
            "model's training data, so every figure flatters it."
        )
    if judged["simulated"]:
        caveats.append("The patients are simulated. These figures say nothing about real ones.")
    elif models[0]["simulated"]:
        caveats.append("The model learned from simulated patients.")
    if judged["stand_in"]:
        caveats.append(
            f"The outcome judged, {outcome}, is a stand-in. "
            f"These figures do not show that {metrics['predictor'].replace('_', ' ')} is predicted."
        )
    if learned != outcome:
        caveats.append(f"The model learned {learned}, and is judged here on {outcome}.")
    if judged["stays_without_scores"] > _NOTABLE_SHARE * judged["stays"]:
        caveats.append(
            f"{judged['stays_without_scores']:,} of {judged['stays']:,} stays have no data to "
            "score. They count as never alerted, which makes false alerts look rarer."
        )
    if (judged["unknown_names"] or 0) > _NOTABLE_SHARE:
        caveats.append(
            f"{judged['unknown_names']:.0%} of alarms and lab results have names that the model "
            "never saw in training. Names must match exactly, in letter case too."
        )
    if unmatched := len(metrics["unmatched_outcomes"]):
        caveats.append(f"Outcomes that match no stay, and are left out: {unmatched:,}.")
    return caveats
