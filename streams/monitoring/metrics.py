"""Every metric. `docs/metrics.md` is generated from this list."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Generic, TypeVar, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from streams.events import AlertState
from streams.monitoring.health import Phase

PREFIX = "icu_streams_"
SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 900)
OTHER = "other"

Instrument = TypeVar("Instrument", Counter, Gauge, Histogram)


@dataclass(frozen=True)
class Label:
    """One with `values` has a series for each from the start, so that rules can see a zero."""

    name: str
    meaning: str
    values: tuple[str, ...] = ()


KIND = Label("kind", "The kind of event, and so its feed.", ("map", "alarm", "lab", "stay"))
FATE = Label(
    "fate",
    "What the engine did with an event.",
    (
        "applied",
        "refused",
        "repeat",
        "artefact",
        "not_scored",
        "discharged",
        "unmatched_withdrawal",
    ),
)
RESULT = Label("result", "What a raw message gave.", ("events", "irrelevant", "refused"))
STAGE = Label("stage", "The agent that reads a topic.", ("intake", "scoring"))
CAUSE = Label("cause", "A dead letter's `cause`.")
PHASE = Label("phase", "What the worker is doing.", get_args(Phase))
PREDICTOR = Label("predictor", "A predictor that has a model loaded.")
MODEL = Label("model", "A loaded model's id.")
ROLE = Label("role", "`live`, or `shadow` for a model that pages nobody.")
STATE = Label("state", "An alert's `state`.", get_args(AlertState))
STATUS = Label("status", "A patient's status now.", ("clear", "raised", "ongoing", "no_signal"))
UNIT = Label(
    "unit",
    "A unit in the `units` setting, or one of the first 50 seen to hold 3 patients at once. "
    "Any other is `other`, so stray text in that field never becomes a label.",
)
KNOWN = Label("known", "Whether the name was in the model's training data.", ("yes", "no"))
SERIES = Label("series", "What is compared with training: `map` or `risk`.")
SIDE = Label("side", "Which side of a training decile.", ("below", "above"))
DECILE = Label("decile", "A decile of the training data.", tuple(map(str, range(1, 10))))


@dataclass(frozen=True)
class Declaration:
    name: str
    kind: str
    meaning: str
    labels: tuple[Label, ...]


class Metrics:
    """The instruments of one worker, in a registry of their own."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.declared: list[Declaration] = []
        ProcessCollector(registry=self.registry)
        counter = _Declarer(self, Counter)
        gauge = _Declarer(self, Gauge)
        histogram = _Declarer(self, Histogram, buckets=SECONDS)

        self.events = counter("events_total", "Events given to the engine.", KIND, FATE)
        self.intake = counter("intake_messages_total", "Messages read from raw topics.", RESULT)
        self.dead_letters = counter("dead_letters_total", "Messages refused.", STAGE, CAUSE)
        self.forwarded = counter(
            "forwarded_total", "Events sent on to another partition: misplaced, or merged."
        )
        self.retention_gap = counter(
            "retention_gap_records_total", "Records that retention removed unread.", STAGE
        )
        self.lag_records = gauge("lag_records", "Records published and not yet read.", STAGE)
        self.lag_seconds = gauge(
            "lag_seconds", "How far behind publication reading is. 0 when caught up.", STAGE
        )
        self.feed_silence = gauge(
            "feed_silence_seconds", "Time since a feed's last event, or since the start.", KIND
        )
        self.feed_limit = gauge(
            "feed_silence_limit_seconds", "The silence of a dead feed. +Inf for never.", KIND
        )

        self.phase = gauge("phase", "1 for the present phase, else 0.", PHASE)
        self.idle = gauge("heartbeat_age_seconds", "Time since the worker last made progress.")
        self.partitions = gauge("partitions", "Patient partitions that this worker owns.")
        self.checkpoints = histogram("checkpoint_seconds", "Time that each checkpoint took.")
        self.changelog = counter("changelog_bytes_total", "State written to the changelog.")
        self.recoveries = histogram("recovery_seconds", "Time that each recovery of state took.")

        self.patients = gauge("patients", "Patients being scored.", PREDICTOR, UNIT, STATUS)
        self.unscored = gauge(
            "patients_not_scored", "Patients who are too young, in another unit, or suspended."
        )
        self.scores = counter("scores_total", "Scores made.", PREDICTOR, ROLE)
        self.alerts = counter("alerts_total", "Alerts made.", PREDICTOR, ROLE, UNIT, STATE)
        self.stale_alerts = counter("stale_alerts_total", "Alerts published as old news.")
        self.latency = histogram(
            "alert_latency_seconds", "From an event's publication to its alert's delivery."
        )

        self.models = gauge("model_info", "1 for each model in use.", PREDICTOR, ROLE, MODEL)
        self.budget = gauge(
            "model_alert_budget",
            "The alerts a patient-day that the live model's threshold was set for, if it was.",
            PREDICTOR,
        )
        self.model_failures = counter(
            "model_load_failures_total", "Model files refused. The old model goes on."
        )
        self.tokens = counter(
            "tokens_total", "Physiological alarms and labs offered to a model.", PREDICTOR, KNOWN
        )
        self.drift_samples = counter(
            "drift_samples_total", "Values sampled, 1 in 16, for drift.", PREDICTOR, SERIES
        )
        self.drift_beyond = counter(
            "drift_beyond_total",
            "Sampled values strictly beyond a decile of the live model's training data.",
            PREDICTOR,
            SERIES,
            SIDE,
            DECILE,
        )
        self.drift_expected = gauge(
            "drift_expected_share", "The most that lay there in training, 0 to 1.", SIDE, DECILE
        )


class _Declarer(Generic[Instrument]):
    def __init__(self, metrics: Metrics, kind: type[Instrument], **options: Any) -> None:
        self._metrics, self._options = metrics, options
        self._kind: type[Instrument] = kind

    def __call__(self, name: str, meaning: str, *labels: Label) -> Instrument:
        name, names = PREFIX + name, [label.name for label in labels]
        self._metrics.declared.append(
            Declaration(name, self._kind.__name__.lower(), meaning, labels)
        )
        made = self._kind(name, meaning, names, registry=self._metrics.registry, **self._options)
        if labels:
            for values in product(*(label.values for label in labels)):
                made.labels(*values)
        return made
