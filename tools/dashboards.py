"""What the two dashboards show."""

from tools.grafana import Graph, Row, Stat, dashboard


def _percentiles(histogram: str) -> dict[str, str]:
    rates = f"sum by (le) (rate(${histogram}_bucket[15m]))"
    return {f"{p}th percentile": f"histogram_quantile(0.{p}, {rates})" for p in (50, 99)}


_AT_A_GLANCE: Row = [
    Stat(
        "Rules firing",
        "Each has an entry in docs/runbook.md.",
        "none",
        {"": 'count($ALERTS{alertstate="firing"}) or vector(0)'},
        limit=1,
    ),
    Stat(
        "Workers not running",
        "Down, starting, recovering or cut off from the broker.",
        "none",
        {"": 'count($up) - (sum($phase{phase="running"}) or vector(0))'},
        limit=1,
    ),
    Stat(
        "Dead feeds",
        "Feeds that no worker has heard within their limit.",
        "none",
        {
            "": "sum(min by (kind) ($feed_silence_seconds)"
            " > bool max by (kind) ($feed_silence_limit_seconds))"
        },
        limit=1,
    ),
    Stat("Lag", "Of the partition furthest behind.", "s", {"": "max($lag_seconds)"}, limit=60),
    Stat("Events a second", "Of all kinds.", "short", {"": "sum(rate($events_total[_]))"}),
    Stat(
        "Records lost, last day",
        "Removed by retention before they were read.",
        "short",
        {"": "sum(max_over_time($retention_gap_records_total[1d]))"},
        limit=1,
    ),
]

_FEEDS: list[Row] = [
    [
        Graph(
            "Events a second",
            "All that reached the engine.",
            "short",
            {"{{kind}}": "sum by (kind) (rate($events_total[_]))"},
        ),
        Graph(
            "Time since each feed's last event",
            "Resent and refused events do not count.",
            "s",
            {"{{kind}}": "min by (kind) ($feed_silence_seconds)"},
        ),
        Graph(
            "Raw messages a second",
            "HL7 and FHIR, by what they gave.",
            "short",
            {"{{result}}": "sum by (result) (rate($intake_messages_total[_]))"},
            stacked=True,
        ),
    ],
    [
        Graph(
            "Events not applied, a second",
            "Repeats, artefacts, and events of patients who are not scored.",
            "short",
            {
                "{{fate}}": 'sum by (fate) (rate($events_total{fate!="applied"}[_]))',
                "sent to another partition": "sum(rate($forwarded_total[_]))",
            },
        ),
        Graph(
            "Dead letters in 15 minutes",
            "`icu-streams dead-letters` shows them.",
            "short",
            {"{{cause}}": "sum by (cause) (increase($dead_letters_total[15m]))"},
            limit=20,
        ),
    ],
]

_KEEPING_UP: Row = [
    Graph(
        "Lag in time",
        "How long the records now being read have waited.",
        "s",
        {"{{stage}}": "max by (stage) ($lag_seconds)"},
        limit=60,
    ),
    Graph(
        "Lag in records",
        "Published and not yet read.",
        "short",
        {"{{stage}}": "sum by (stage) ($lag_records)"},
    ),
    Graph(
        "From event to alert",
        "Publication to delivery, over 15 minutes. Blank while there are no alerts.",
        "s",
        _percentiles("alert_latency_seconds"),
    ),
]

_WORKERS: list[Row] = [
    [
        Graph("Checkpoint time", "Over 15 minutes.", "s", _percentiles("checkpoint_seconds")),
        Graph(
            "Recovery time",
            "The mean since each worker started.",
            "s",
            {"{{instance}}": "$recovery_seconds_sum / $recovery_seconds_count"},
        ),
        Graph(
            "Changelog traffic",
            "Patients' state, before compression.",
            "Bps",
            {"{{instance}}": "rate($changelog_bytes_total[_])"},
        ),
    ],
    [
        Graph(
            "CPU",
            "A worker scores on one core. Near 100%, add another.",
            "percentunit",
            {"{{instance}}": "rate($process_cpu_seconds_total[_])"},
        ),
        Graph("Memory", "Resident.", "bytes", {"{{instance}}": "$process_resident_memory_bytes"}),
        Graph(
            "Partitions owned",
            "The total dips while partitions move.",
            "none",
            {"{{instance}}": "$partitions"},
            stacked=True,
        ),
        Graph(
            "Time since progress",
            "It grows while a worker is stuck.",
            "s",
            {"{{instance}}": "$heartbeat_age_seconds"},
            limit=60,
        ),
    ],
]

_RAISED = '$alerts_total{role="live", state="raised"}'
_SCORED = "$predictor:icu_streams_patients:sum"

_WARD: list[Row] = [
    [
        Stat(
            "Patients scored",
            "Those with a signal.",
            "none",
            {"{{predictor}}": 'sum by (predictor) ($patients{status!="no_signal"})'},
        ),
        Stat(
            "With an alert standing",
            "Raised or ongoing.",
            "none",
            {"{{predictor}}": 'sum by (predictor) ($patients{status=~"raised|ongoing"})'},
        ),
        Stat(
            "No signal",
            "These patients' risk is unknown, not low.",
            "none",
            {"{{predictor}}": 'sum by (predictor) ($patients{status="no_signal"})'},
        ),
        Stat(
            "Left out",
            "Too young, in another unit, or suspended.",
            "none",
            {"": "sum($patients_not_scored)"},
        ),
    ]
]

_BURDEN: list[Row] = [
    [
        Graph(
            "Alerts a patient-day, against the budget",
            "Over the last day. It reads low until there is a day of data.",
            "short",
            {
                "{{predictor}}": f"sum by (predictor) (increase({_RAISED}[1d]))"
                f" / sum by (predictor) (avg_over_time({_SCORED}[1d]))",
                "{{predictor}} budget": "max by (predictor) ($model_alert_budget)",
            },
        ),
        Graph(
            "Raised in an hour, by unit",
            "Live models only.",
            "short",
            {"{{unit}} {{predictor}}": f"sum by (unit, predictor) (increase({_RAISED}[1h]))"},
            stacked=True,
        ),
    ],
    [
        Graph(
            "All alerts in an hour",
            "Stale ones were made late, from a backlog, and should page nobody.",
            "short",
            {
                "{{state}}": 'sum by (state) (increase($alerts_total{role="live"}[1h]))',
                "of these, stale": "sum(increase($stale_alerts_total[1h]))",
            },
        ),
        Graph(
            "Raised in a day, live and shadow",
            "What a shadow model would have raised, beside the live one.",
            "short",
            {
                "{{predictor}} {{role}}": "sum by (predictor, role)"
                ' (increase($alerts_total{state="raised"}[1d]))'
            },
        ),
        Graph(
            "Share of patients with no signal",
            "By unit.",
            "percentunit",
            {
                "{{unit}} {{predictor}}": 'sum by (unit, predictor) ($patients{status="no_signal"})'
                " / (sum by (unit, predictor) ($patients) > 0)"
            },
            limit=0.5,
        ),
    ],
]

_MODELS: list[Row] = [
    [
        Stat(
            "Models in use",
            "How many workers run each.",
            "none",
            {"{{model}} ({{role}})": "count by (model, role) ($model_info)"},
        ),
        Stat(
            "Model files refused, last day",
            "The old model goes on running.",
            "none",
            {"": "round(sum(increase($model_load_failures_total[1d])))"},
            limit=1,
        ),
    ],
    [
        Graph(
            "Drift from training",
            "The excess share beyond a training decile, at the worst decile, over the last day.",
            "percentunit",
            {"{{predictor}} {{series}}": "$series:icu_streams_drift:excess1d"},
            limit=0.25,
        ),
        Graph(
            "Alarms and labs unknown to the model",
            "Over the last day. `icu-streams codes` lists them.",
            "percentunit",
            {"{{predictor}}": "$predictor:icu_streams_unknown_tokens:share1d"},
            limit=0.25,
        ),
        Graph(
            "Scores a second",
            "By model.",
            "short",
            {"{{predictor}} {{role}}": "sum by (predictor, role) (rate($scores_total[_]))"},
        ),
    ],
]

DASHBOARDS = {
    "service": dashboard(
        "icu-streams-service",
        "ICU streams: service",
        "1h",
        {"Now": [_AT_A_GLANCE], "Feeds": _FEEDS, "Keeping up": [_KEEPING_UP], "Workers": _WORKERS},
    ),
    "alerts": dashboard(
        "icu-streams-alerts",
        "ICU streams: alert burden and drift",
        "24h",
        {"The ward now": _WARD, "Alert burden": _BURDEN, "Models and drift": _MODELS},
    ),
}
