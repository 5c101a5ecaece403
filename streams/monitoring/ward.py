"""Metrics of the models and of what they say about the ward."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product

from streams.engine.model import Model
from streams.engine.outputs import Outputs
from streams.engine.patient import Patient
from streams.engine.pressures import HIGHEST_MAP, LOWEST_MAP
from streams.events import Event, Pressure, Score
from streams.monitoring.drift import Drift, Vocabulary, sample
from streams.monitoring.metrics import KNOWN, OTHER, STATE, STATUS, Metrics

MOST_UNITS = 50
FEWEST_PATIENTS_IN_A_UNIT = 3


class WardMetrics:
    def __init__(self, metrics: Metrics, units: Iterable[str]) -> None:
        self._metrics = metrics
        self._scores, self._tokens = cache(metrics.scores.labels), cache(metrics.tokens.labels)
        self._units = {unit.casefold(): unit for unit in (OTHER, *units)}
        self._roles: dict[str, tuple[str, str]] = {}  # by model id: predictor and role
        self._cycle_keys: dict[str, str] = {}  # by predictor: its key in `Patient.cycles`
        self._vocabularies: dict[str, Vocabulary] = {}
        self._alerts: Counter[tuple[str, str, str | None, str]] = Counter()
        self._map_drift: list[Drift] = []
        self._risk_drift: dict[str, Drift] = {}

    def use_models(self, models: Sequence[Model], shadows: Sequence[Model]) -> None:
        metrics = self._metrics
        self._flush_drift()
        self._roles = {model.id: (model.card.predictor, "live") for model in models}
        self._roles |= {model.id: (model.card.predictor, "shadow") for model in shadows}
        for gauge in (metrics.models, metrics.budget, metrics.patients):
            gauge.clear()
        for model_id, labels in self._roles.items():
            metrics.models.labels(*labels, model_id).set(1)
            metrics.scores.labels(*labels)
        for model in models:
            if model.card.alerts_per_day is not None:
                metrics.budget.labels(model.card.predictor).set(model.card.alerts_per_day)

        # Where a predictor runs only in shadow, that model is the one to watch.
        watched = {model.card.predictor: model for model in (*shadows, *models)}
        self._cycle_keys = {name: name if m in models else m.id for name, m in watched.items()}
        self._vocabularies, self._map_drift, self._risk_drift = {}, [], {}
        for model in watched.values():
            self._watch_for_drift(model)
        for unit in self._units.values():
            self._start_series(unit)

    def count_inputs(self, events: Sequence[Event], not_pressures: Sequence[Event]) -> None:
        maps = [
            event.map
            for event in sample(events)
            if isinstance(event, Pressure) and LOWEST_MAP < event.map < HIGHEST_MAP
        ]
        for drift in self._map_drift:
            drift.add(maps)
        if not not_pressures:
            return
        for predictor, vocabulary in self._vocabularies.items():
            known = vocabulary.knows(not_pressures)
            self._tokens(predictor, "yes").inc(known.count(True))
            self._tokens(predictor, "no").inc(known.count(False))

    def count_outputs(self, out: Outputs) -> None:
        if out.scores:
            self._count_scores(out.scores)
        for alert in out.alerts:
            labels = self._roles.get(alert.model, (alert.predictor, "live"))
            self._alerts[(*labels, alert.unit, alert.state)] += 1
        # An alert from a unit with no label waits for the next census, which may give it one.
        if out.alerts and all(not a.unit or a.unit.casefold() in self._units for a in out.alerts):
            self._flush_alerts()

    def take_census(self, patients: Sequence[Patient]) -> None:
        """Set the gauges of patients. This visits each, so it is not for every batch."""
        present = [patient for patient in patients if patient.ended is None]
        scored = [patient for patient in present if patient.scored]
        self._metrics.unscored.set(len(present) - len(scored))
        for unit, count in Counter(patient.unit for patient in scored).items():
            if unit and count >= FEWEST_PATIENTS_IN_A_UNIT:
                self._name_unit(unit)
        for predictor, key in self._cycle_keys.items():
            counts: Counter[tuple[str, str]] = Counter()
            for (unit, status), count in Counter((p.unit, _status(p, key)) for p in scored).items():
                counts[self._label(unit), status] += count
            for labels in product(self._units.values(), STATUS.values):
                self._metrics.patients.labels(predictor, *labels).set(counts[labels])
        self._flush_alerts()
        self._flush_drift()

    def _flush_alerts(self) -> None:
        for (predictor, role, unit, state), count in self._alerts.items():
            self._metrics.alerts.labels(predictor, role, self._label(unit), state).inc(count)
        self._alerts.clear()

    def _count_scores(self, scores: Sequence[Score]) -> None:
        made_by = [score.model for score in scores]
        for model_id in set(made_by):
            self._scores(*self._roles[model_id]).inc(made_by.count(model_id))
        sampled = sample(scores)
        for model_id, drift in self._risk_drift.items():
            drift.add([score.risk for score in sampled if score.model == model_id])

    def _watch_for_drift(self, model: Model) -> None:
        metrics, predictor, data = self._metrics, model.card.predictor, model.card.data
        if data.risk_deciles:
            self._risk_drift[model.id] = Drift(metrics, predictor, "risk", data.risk_deciles)
        if model.follows == "events":
            self._vocabularies[predictor] = Vocabulary(data)
            for known in KNOWN.values:
                metrics.tokens.labels(predictor, known)
        elif data.map_deciles:
            self._map_drift.append(Drift(metrics, predictor, "map", data.map_deciles))

    def _flush_drift(self) -> None:
        for drift in (*self._map_drift, *self._risk_drift.values()):
            drift.flush()

    def _label(self, unit: str | None) -> str:
        return self._units.get(unit.casefold(), OTHER) if unit else OTHER

    def _name_unit(self, unit: str) -> None:
        if unit.casefold() not in self._units and len(self._units) <= MOST_UNITS:
            self._units[unit.casefold()] = unit
            self._start_series(unit)

    def _start_series(self, unit: str) -> None:
        for labels, state in product(self._roles.values(), STATE.values):
            self._metrics.alerts.labels(*labels, unit, state)
        for predictor, status in product(self._cycle_keys, STATUS.values):
            self._metrics.patients.labels(predictor, unit, status)


def _status(patient: Patient, key: str) -> str:
    """A patient with no score yet cannot be called clear."""
    cycle = patient.cycles.get(key)
    return "no_signal" if cycle is None or cycle.silent or cycle.risk is None else cycle.status
