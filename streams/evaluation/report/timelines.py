"""Single patients' stories: caught, missed and falsely alerted."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from streams.engine.pressures import HIGHEST_MAP, LOWEST_MAP
from streams.evaluation.metrics import Result
from streams.evaluation.published import false_alerts, warned_events
from streams.evaluation.report.charts import time_unit
from streams.evaluation.report.plot import Axis, Plot, shortened

OF_EACH_KIND = 2
_MOST_NAMES = 5
_WIDTH, _LEFT = 900, 170
_ALERTING = pl.col("state").is_in(["raised", "ongoing"])


@dataclass(frozen=True)
class Timeline:
    kind: str
    patient_id: str
    time: datetime
    lead: float | None
    alert: dict[str, Any] | None  # the one that caught the event, or the false one
    panels: list[Plot]


def timelines(result: Result) -> list[Timeline]:
    """Patients are drawn at random, so that the page shows the usual and not the best."""
    judge, alerts = result.trial.judge, result.model.alerts
    events = warned_events(judge, alerts)
    kinds = {
        "caught": events.filter(pl.col("lead").is_not_null()),
        "missed": events.filter(pl.col("lead").is_null()),
        "false": false_alerts(judge, alerts).with_columns(lead=None),
    }
    drawn = []
    for kind, rows in kinds.items():
        shuffled = rows.sort("patient_id", "time").sample(fraction=1, shuffle=True, seed=0)
        chosen = shuffled.unique("patient_id", keep="first", maintain_order=True).head(OF_EACH_KIND)
        for patient_id, time, lead in chosen.select("patient_id", "time", "lead").iter_rows():
            window = _Window(result, patient_id, time, is_event=kind != "false")
            alert = None if kind == "missed" else window.first_raised(lead or 0)
            drawn.append(Timeline(kind, patient_id, time, lead, alert, window.panels()))
    return drawn


class _Window:
    """One patient's hours around an event or a false alert."""

    def __init__(self, result: Result, patient_id: str, time: datetime, *, is_event: bool) -> None:
        self._result, self._patient_id, self._time = result, patient_id, time
        self._is_event = is_event
        longest = result.trial.judge.lead_minutes[1]
        before, after = (2, 0.5) if is_event else (1.5, 1)
        unit, self._unit_minutes = time_unit(longest)
        reach = longest / self._unit_minutes
        label = f"{unit.capitalize()} from the {'event' if is_event else 'alert'}"
        low, high = -before * reach, after * reach
        ticks = Axis.spanning(low, high, steps=8).ticks
        self._x = Axis(low, high, {x: text for x, text in ticks.items() if low <= x <= high}, label)

    def first_raised(self, minutes_before: float) -> dict[str, Any]:
        since = self._time - timedelta(minutes=minutes_before)
        alerts = self._rows(self._result.model.alerts)
        return alerts.filter(pl.col("time") >= since, state="raised").row(0, named=True)

    def panels(self) -> list[Plot]:
        cohort = self._result.trial.cohort
        alarms = self._rows(cohort.alarms).filter(~pl.col("technical"))
        labs = self._rows(cohort.labs)
        panels = (
            self._pressure(),
            self._marks("Alarms", alarms.with_columns(name="alarm", notable=True)),
            self._marks(
                "Labs", labs.with_columns(name="test", notable=pl.col("flag").fill_null("N") != "N")
            ),
            self._risk(),
        )
        return [panel for panel in panels if panel]

    def _rows(self, table: pl.DataFrame) -> pl.DataFrame:
        x = (pl.col("time") - self._time).dt.total_microseconds() / 6e7 / self._unit_minutes
        return (
            table.filter(pl.col("patient_id") == self._patient_id)
            .with_columns(x=x)
            .filter(pl.col("x").is_between(self._x.low, self._x.high))
            .sort("time", maintain_order=True)
        )

    def _panel(self, title: str, y: Axis, height: int, *, last: bool = False) -> Plot:
        x = self._x if last else Axis(self._x.low, self._x.high)
        plot = Plot(title, x, y, (_WIDTH, height), _LEFT)
        near, far = (m / self._unit_minutes for m in self._result.trial.judge.lead_minutes)
        plot.box("window", (-far, -near) if self._is_event else (0, far), (y.low, y.high))
        plot.upright("event" if self._is_event else "guide", 0)
        return plot

    def _pressure(self) -> Plot | None:
        minutes = (
            self._rows(self._result.trial.cohort.map)
            .filter(pl.col("map").is_between(LOWEST_MAP, HIGHEST_MAP, "none"))
            .group_by(pl.col("time").dt.truncate("1m"), maintain_order=True)
            .agg(pl.mean("x", "map"))
        )
        if minutes.is_empty():
            return None
        low_map, values = self._result.trial.policy.low_map, minutes["map"].to_list()
        y = Axis.spanning(
            min(*values, low_map - 1), max(*values, low_map + 1), "MAP, mmHg", steps=4
        )
        plot = self._panel("Mean arterial pressure", y, 110)
        plot.across("limit", low_map)
        self._trace(plot, "pressure", minutes.select("x", "map"))
        return plot

    def _marks(self, title: str, rows: pl.DataFrame) -> Plot | None:
        """A row of dots for each of the commonest names, abnormal labs first."""
        counts = rows.group_by("name").agg(pl.sum("notable"), pl.len())
        ranked = counts.sort("notable", "len", "name", descending=[True, True, False])
        names = ranked["name"].head(_MOST_NAMES).to_list()
        if not names:
            return None
        ticks = {-float(place): shortened(name, 22) for place, name in enumerate(names)}
        y = Axis(0.5 - len(names), 0.5, ticks, title if len(names) > 1 else "")
        plot = self._panel(title, y, 16 + 14 * len(names))
        shown = rows.filter(pl.col("name").is_in(names)).unique(["name", "x"], maintain_order=True)
        for x, name, value, notable in shown.select("x", "name", "value", "notable").iter_rows():
            tooltip = name if value is None else f"{name} {value:g}"
            plot.dot("notable" if notable else "normal", x, -names.index(name), tooltip, 2.8)
        return plot

    def _risk(self) -> Plot:
        scores = self._rows(self._result.model.scores)
        thresholds = scores["threshold"].unique().to_list()
        highest = max([*scores["risk"], *thresholds], default=1)
        y = Axis.spanning(0, highest, "Risk", share=True, steps=4)
        plot = self._panel("Risk and alerts", y, 145, last=True)
        for threshold in thresholds:
            plot.across("limit", threshold)
        self._trace(plot, "model", scores.select("x", "risk"))
        alerts = self._rows(self._result.model.alerts).filter(_ALERTING)
        for x, risk, state, summary in alerts.select("x", "risk", "state", "summary").iter_rows():
            plot.dot(state, x, risk, summary, 5.5)
        return plot

    def _trace(self, plot: Plot, style: str, points: pl.DataFrame) -> None:
        """A line, broken wherever a tenth of the window passes with no point."""
        gap = pl.col("x").diff().fill_null(0) > (self._x.high - self._x.low) / 10
        for piece in points.with_columns(piece=gap.cum_sum()).partition_by(
            "piece", include_key=False
        ):
            if piece["x"].n_unique() > 1:
                plot.line(style, piece.iter_rows())
            else:
                plot.dot(style, piece.item(-1, 0), piece.item(-1, 1), radius=2)
