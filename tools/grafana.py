"""Lay out panels as a Grafana dashboard."""

import re
from dataclasses import dataclass
from typing import Any

from streams.monitoring.metrics import PREFIX

GRID_WIDTH = 24
SOURCE = {"type": "prometheus", "uid": "${datasource}"}

# In a query `$name` or `$name{labels}` is a metric of the chosen job; `[_]` is the rate window.
_METRIC = re.compile(r"\$([a-zA-Z][\w:]*)(?:\{([^}]*)\})?")
_NOT_OURS = ("up", "ALERTS", "process_")


@dataclass(frozen=True)
class Graph:
    title: str
    description: str
    unit: str
    queries: dict[str, str]  # by legend
    stacked: bool = False
    limit: float | None = None  # drawn as a line, where a rule has one


@dataclass(frozen=True)
class Stat:
    title: str
    description: str
    unit: str
    queries: dict[str, str]
    limit: float | None = None  # red from here up


Row = list[Graph | Stat]


def dashboard(uid: str, title: str, span: str, sections: dict[str, list[Row]]) -> dict[str, Any]:
    """The panels of a row share its width equally."""
    panels: list[dict[str, Any]] = []
    top = 0
    for heading, rows in sections.items():
        panels.append({"type": "row", "title": heading, "gridPos": _box(0, top, GRID_WIDTH, 1)})
        top += 1
        for row in rows:
            width, height = GRID_WIDTH // len(row), 4 if isinstance(row[0], Stat) else 8
            for place, panel in enumerate(row):
                panels.append(_panel(panel) | {"gridPos": _box(place * width, top, width, height)})
            top += height
    jobs = {"query": f"label_values({PREFIX}phase, job)", "datasource": SOURCE, "refresh": 1}
    return {
        "uid": uid,
        "title": title,
        "tags": ["icu-streams"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "30s",
        "time": {"from": f"now-{span}", "to": "now"},
        "links": [{"type": "dashboards", "tags": ["icu-streams"], "keepTime": False}],
        "templating": {
            "list": [
                {"name": "datasource", "type": "datasource", "query": "prometheus"},
                {"name": "job", "type": "query", **jobs},
            ]
        },
        "panels": [{"id": number, **panel} for number, panel in enumerate(panels, 1)],
    }


def _box(left: int, top: int, width: int, height: int) -> dict[str, int]:
    return {"x": left, "y": top, "w": width, "h": height}


def _panel(panel: Graph | Stat) -> dict[str, Any]:
    steps: list[dict[str, Any]] = [{"color": "text", "value": None}]
    if panel.limit is not None:
        steps = [{"color": "green", "value": None}, {"color": "red", "value": panel.limit}]
    field: dict[str, Any] = {"unit": panel.unit, "thresholds": {"mode": "absolute", "steps": steps}}
    options: dict[str, Any]
    if isinstance(panel, Stat):
        field["noValue"] = "No data"
        options = {
            "graphMode": "none",
            "textMode": "value_and_name" if any(panel.queries) else "value",
            "reduceOptions": {"calcs": ["lastNotNull"]},
        }
    else:
        field["min"] = 0
        field["custom"] = {
            "fillOpacity": 40 if panel.stacked else 0,
            "showPoints": "auto",
            "stacking": {"mode": "normal" if panel.stacked else "none"},
            "thresholdsStyle": {"mode": "off" if panel.limit is None else "dashed"},
        }
        options = {"legend": {"showLegend": True}, "tooltip": {"mode": "multi", "sort": "desc"}}
    return {
        "type": "stat" if isinstance(panel, Stat) else "timeseries",
        "title": panel.title,
        "description": panel.description,
        "datasource": SOURCE,
        "fieldConfig": {"defaults": field, "overrides": []},
        "options": options,
        "targets": [
            {
                "refId": chr(ord("A") + place),
                "expr": _METRIC.sub(_selector, query).replace("[_]", "[$__rate_interval]"),
                "legendFormat": legend,
                "instant": isinstance(panel, Stat),
            }
            for place, (legend, query) in enumerate(panel.queries.items())
        ],
    }


def _selector(match: re.Match[str]) -> str:
    name, labels = match.groups()
    if ":" not in name and not name.startswith(_NOT_OURS):
        name = PREFIX + name
    return name + "{" + ", ".join(filter(None, ('job="$job"', labels))) + "}"
