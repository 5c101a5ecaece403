"""Models simple enough to work out by hand, and short ways to write events."""

from datetime import UTC, datetime, timedelta

import numpy as np
from msgspec import Struct

from streams.engine.model import Card, Model
from streams.events import Alarm, Lab, Pressure, Reason, Stay

START = datetime(2024, 3, 1, 8, tzinfo=UTC)


class NoParameters(Struct):
    pass


class LevelModel(Model):
    """Risk 0 at 90 mmHg, 0.5 at 65 and 1 at 40."""

    follows = "pressure"

    def __init__(self, threshold=0.5):
        card = Card("hypotension", outcome="hypotension", horizon_minutes=60, threshold=threshold)
        super().__init__(card, NoParameters())

    def risk(self, state, history, now):
        return min(1.0, max(0.0, (90 - history.pressure.latest) / 50))

    def explain(self, state, history, now):
        return [Reason("measure", "low pressure", 1.0, ("map",))]


class CountModel(Model):
    """n / (n + 3), where n counts alarms and flagged labs with a half-life of an hour."""

    follows = "events"

    def __init__(self, threshold=0.5):
        card = Card("code_blue", outcome="code_blue", horizon_minutes=720, threshold=threshold)
        super().__init__(card, NoParameters())

    def start(self):
        return [np.zeros(2)]

    def step(self, state, event, now):
        counts = isinstance(event, Alarm) or event.flag in ("H", "L")
        state[0][:] = self._count(state, now) + counts, now

    def risk(self, state, history, now):
        count = self._count(state, now)
        return count / (count + 3)

    def explain(self, state, history, now):
        names = {*history.alarm_names, *(lab.test for lab in history.labs)}
        return [Reason("pattern", "many alarms", 1.0, tuple(sorted(names)))]

    def _count(self, state, now):
        count, at = state[0].tolist()
        return count * 0.5 ** ((now - at) / 3600)


def at(minute):
    return START + timedelta(minutes=minute)


def minute_of(output):
    return (output.time - START) / timedelta(minutes=1)


def reading(minute, value, patient="p1", **fields):
    return Pressure(patient, at(minute), value, **fields)


def trace(first_minute, values, **fields):
    """One reading a minute."""
    return [reading(first_minute + i, value, **fields) for i, value in enumerate(values)]


def alarm(minute, name="HR_HIGH", value=None, patient="p1", **fields):
    return Alarm(patient, at(minute), name, value, **fields)


def lab(minute, test="lactate", value=4.0, patient="p1", flag="H", **fields):
    return Lab(patient, at(minute), test, value, flag=flag, **fields)


def stay(minute, action, patient="p1", **fields):
    return Stay(patient, at(minute), action, **fields)


def story(alerts):
    return [(minute_of(alert), alert.state, alert.cause) for alert in alerts]
