"""The models in service, reloaded when their files change."""

import logging
from datetime import UTC, datetime, timedelta
from pathlib import Path

from streams.engine.engine import Engine
from streams.engine.model import Model
from streams.errors import InputError
from streams.events import Alarm, Event, Lab, Pressure
from streams.kafka.worker.settings import WorkerSettings
from streams.models import load_models, model_files
from streams.monitoring.logs import facts
from streams.monitoring.monitor import Monitor

log = logging.getLogger(__name__)


class Models:
    """Files that cannot be used stop a worker at its start, but never once it is running."""

    def __init__(self, settings: WorkerSettings, monitor: Monitor) -> None:
        if not (settings.models or settings.shadow_models):
            raise InputError("Give --models a folder made by `train`, or the word `example`.")
        self.live: list[Model] = []
        self.shadows: list[Model] = []
        self.shadow_ids: set[str] = set()
        self._locations, self._monitor = (settings.models, settings.shadow_models), monitor
        self._versions = self._look()
        self._load()

    def reload(self) -> bool:
        """Whether other models are now in service."""
        versions = self._look()
        if versions == self._versions:
            return False
        self._versions = versions
        try:
            self._load()
        except Exception as error:
            problem = str(error) if isinstance(error, InputError) else type(error).__name__
            log.error("Kept the models in service", extra=facts(problem=problem))
            self._monitor.metrics.model_failures.inc()
            return False
        return True

    def _load(self) -> None:
        live, shadows = (load_models(place) if place else [] for place in self._locations)
        # Copying a shadow model's file to the live folder is how it is promoted.
        shadows = [model for model in shadows if model.id not in {each.id for each in live}]
        _rehearse(live, shadows)
        if lost := {m.card.predictor for m in self.live} - {m.card.predictor for m in live}:
            raise InputError(f"The {lost.pop()} model is gone. Restart the worker to do without.")
        self.live, self.shadows = live, shadows
        self.shadow_ids = {model.id for model in shadows}
        self._monitor.use_models(live, shadows)
        for role, models in (("live", live), ("shadow", shadows)):
            for model in models:
                log.info("Model in service", extra=facts(model=model.id, role=role))

    def _look(self) -> list[tuple[int, int, int]]:
        try:
            files = [file for place in self._locations if place for file in model_files(place)]
            return [(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, files)]
        except (InputError, OSError):
            return []


def _rehearse(live: list[Model], shadows: list[Model]) -> None:
    """Score a made-up patient, so that no real one waits for a compiler or meets a faulty model."""
    engine, now = Engine(live, shadows=shadows), datetime.now(UTC)
    events: list[Event] = [Pressure("-", now + timedelta(minutes=n), 90.0 - n) for n in range(45)]
    for model in (*live, *shadows):
        events += [Alarm("-", events[-1].time, name, 1.0) for name in model.card.data.alarms]
        events += [Lab("-", events[-1].time, name, 1.0) for name in model.card.data.tests]
    engine.apply(events)
    patient = engine.patients["-"]
    for model in (*live, *shadows):
        model.explain(patient.states[model.id], patient.history, patient.newest)
