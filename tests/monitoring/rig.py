"""A real engine under a monitor, on a clock that the test moves."""

from prometheus_client import generate_latest

from streams.engine.engine import Engine
from streams.monitoring.metrics import PREFIX
from streams.monitoring.monitor import Monitor
from streams.monitoring.settings import MonitoringSettings
from tests.engine.fakes import CountModel, LevelModel


class Rig:
    def __init__(self, models=None, shadows=(), units=(), **settings):
        models = [LevelModel(), CountModel()] if models is None else models
        self.now = 0.0
        self.settings = MonitoringSettings(**settings)
        self.engine = Engine(models, shadows=shadows)
        self.monitor = Monitor(
            self.settings,
            self.engine.patients.values,
            stall_seconds=30,
            units=units,
            causes=["too_late"],
            clock=lambda: self.now,
        )
        self.monitor.use_models(models, shadows)

    def apply(self, events):
        out = self.engine.apply(events)
        self.monitor.batch(events, out)
        self.idle(10)
        return out

    def idle(self, seconds):
        self.now += seconds
        self.monitor.heartbeat()

    def values(self, name, **labels):
        return [
            sample.value
            for family in self.monitor.metrics.registry.collect()
            for sample in family.samples
            if sample.name == PREFIX + name and labels.items() <= sample.labels.items()
        ]

    def total(self, name, **labels):
        """The sum of the matching series, of which there must be one."""
        values = self.values(name, **labels)
        assert values, f"no series {name} {labels}"
        return sum(values)

    def text(self):
        return generate_latest(self.monitor.metrics.registry).decode()
