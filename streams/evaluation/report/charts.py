"""The curves of the model beside the baseline."""

import numpy as np

from streams.evaluation.contenders import burden_keys
from streams.evaluation.metrics import Result
from streams.evaluation.published import warned_events
from streams.evaluation.report.plot import Axis, Plot

_STEPS = 400


def charts(result: Result) -> list[Plot]:
    if result.trial.judge.events.is_empty():
        return []
    return [_burden(result), _roc(result), _calibration(result), _lead_times(result)]


def _burden(result: Result) -> Plot:
    judge, wording = result.trial.judge, result.trial.judge.wording
    contenders = {"baseline": result.baseline, "model": result.model}
    curves = {name: contender.alerting.points() for name, contender in contenders.items()}
    marked = [
        (name, burden, recall)
        for recall, key in burden_keys(judge).items()
        for name in curves
        if (burden := result.metrics[name][key]) is not None
    ]
    widest = 1.3 * max((burden for _, burden, _ in marked), default=0) or 1
    share = wording.burden_is_share
    plot = Plot(
        "What each catch costs",
        Axis.spanning(
            0, min(widest, 1) if share else widest, wording.burden.capitalize(), share=share
        ),
        Axis.spanning(0, 1, f"{wording.event.capitalize()}s caught", share=True),
    )
    for name, (_, recalls, burdens) in curves.items():
        order = np.argsort(burdens, kind="stable")
        best = np.append(0, np.maximum.accumulate(recalls[order]))
        budgets = np.linspace(0, plot.x.high, _STEPS)
        caught = best[np.searchsorted(burdens[order], budgets, "right")]
        plot.line(name, [(0, 0), *zip(budgets, caught, strict=True)])
    for name, burden, recall in marked:
        plot.dot(name, burden, recall)
    return plot


def _roc(result: Result) -> Plot:
    plot = Plot(
        "ROC curve",
        Axis.spanning(0, 1, "False positive rate", share=True),
        Axis.spanning(0, 1, "True positive rate", share=True),
    )
    plot.line("guide", [(0, 0), (1, 1)])
    for name, contender in (("baseline", result.baseline), ("model", result.model)):
        _, recalls, false_rates = contender.ranking.points()
        plot.line(name, [(0, 0), *zip(np.nan_to_num(false_rates), recalls, strict=True)])
    return plot


def _calibration(result: Result) -> Plot:
    bins = result.metrics["calibration"]["model"]
    points = [(row["risk"], row["observed"]) for row in bins]
    highest = max(map(max, points), default=1)
    plot = Plot(
        "Calibration of the model",
        Axis.spanning(0, highest, "Risk given", share=True),
        Axis.spanning(0, highest, "Outcome followed", share=True),
    )
    plot.line("guide", [(0, 0), (plot.x.high, plot.y.high)])
    plot.line("model", points)
    for row in bins:
        plot.dot("model", row["risk"], row["observed"], f"{row['scores']:,} scores")
    return plot


def _lead_times(result: Result) -> Plot:
    judge = result.trial.judge
    shortest, longest = judge.lead_minutes
    unit, minutes = time_unit(longest)
    edges = np.arange(shortest, longest + shortest, shortest) / minutes
    leads = warned_events(judge, result.model.alerts)["lead"].drop_nulls().to_numpy() / minutes
    counts, _ = np.histogram(leads, edges)
    plot = Plot(
        "How early the model's alerts came",
        Axis.spanning(
            0,
            edges[-1],
            f"{unit.capitalize()} from the earliest alert in time to the event",
            steps=7,
        ),
        Axis.spanning(0, max(counts.max(), 5), f"{judge.wording.event.capitalize()}s"),
    )
    for start, end, count in zip(edges, edges[1:], counts, strict=False):
        plot.box("bar", (start, end), (0, count))
    return plot


def time_unit(longest_minutes: float) -> tuple[str, int]:
    """The name of the unit that suits such a span, and its minutes."""
    return ("minutes", 1) if longest_minutes <= 240 else ("hours", 60)
