"""Run one model on one patient, and publish what follows from it."""

from typing import NamedTuple

from streams.engine.alerts import is_validated, write_alert
from streams.engine.history import moment
from streams.engine.lifecycle import AlertCycle, Change
from streams.engine.model import Model, ModelState
from streams.engine.outputs import Outputs
from streams.engine.patient import Patient
from streams.engine.policy import MINUTE, Policy
from streams.events import Alarm, Lab, Reason, Score


class Circumstances(NamedTuple):
    """All that the life cycle knows at a score, but the risk. No model or threshold changes it."""

    first: bool  # of a stay, or since a suspension
    after_silence: bool
    may_clear: bool
    low_map: float | None


class Scorer:
    """A model in service. It keeps nothing about any patient."""

    def __init__(
        self, model: Model, policy: Policy, *, shadow: bool, noted: list[Circumstances] | None
    ) -> None:
        self._noted = noted
        self.model = model
        self.policy = policy
        self.key = model.id if shadow else model.card.predictor
        self.follows_pressure = model.follows == "pressure"

    def observe(self, patient: Patient, event: Alarm | Lab) -> None:
        """Step the model's state with an event that has just been added to the history."""
        state = patient.states.get(self.model.id)
        if state is not None:
            self.model.step(state, event, patient.newest)

    def score(self, patient: Patient, now: float, out: Outputs) -> None:
        model, policy, history = self.model, self.policy, patient.history
        cycle = patient.cycles.get(self.key) or self._cycle(patient)
        if now < cycle.clock and not self.follows_pressure:
            now = cycle.clock  # a late event takes effect from its arrival
        try:
            state = patient.states.get(model.id)
            if state is None:
                state = self._rebuild(patient)
            risk = round(model.risk(state, history, now), 6)
        except Exception:
            if not cycle.silent:
                self._publish(patient, cycle, cycle.on_silence(now, "model_failed"), now, [], out)
            raise

        validated = is_validated(model, patient)
        out.scores.append(
            Score(patient.id, moment(now), model.card.predictor, risk, model.id, validated)
        )

        latest = history.pressure.latest
        low_now, low_since = latest <= policy.low_map, patient.low_since
        staying_low = (
            self.follows_pressure
            and low_now
            and low_since is not None
            and now - low_since >= policy.low_minutes * MINUTE
        )
        monitored = now - patient.alive_at <= policy.rescore_minutes * MINUTE
        may_clear = monitored and not low_now and low_since is None
        low_map = latest if staying_low else None
        if self._noted is not None:
            self._noted.append(Circumstances(cycle.risk is None, cycle.silent, may_clear, low_map))
        change = cycle.on_score(now, risk, model.card.threshold, policy, may_clear, low_map)
        if change is not None:
            reasons = model.explain(state, history, now) if change.level else []
            self._publish(patient, cycle, change, now, reasons, out)

    def check_silence(self, patient: Patient, now: float, out: Outputs) -> float | None:
        """Publish `no_signal` if its limit ran out before `now`; else say when it will."""
        cycle, policy = self._cycle(patient), self.policy
        if cycle.silent:
            return None
        if self.follows_pressure:
            pressure = patient.history.pressure
            on_line = pressure.count and not pressure.cuff
            heard = pressure.read_at
            limit = policy.arterial_silence_minutes if on_line else policy.cuff_silence_minutes
        else:
            heard, limit = max(patient.alive_at, cycle.clock), policy.monitor_silence_minutes
        deadline = max(heard, patient.watched_from) + limit * MINUTE
        if now <= deadline:
            return deadline
        self._publish(patient, cycle, cycle.on_silence(deadline), deadline, [], out)
        return None

    def close(self, patient: Patient, change: Change, now: float, out: Outputs) -> None:
        """Stop scoring the patient, and say so if anything is standing."""
        patient.states.pop(self.model.id, None)
        cycle = patient.cycles.pop(self.key, None)
        if cycle is not None and cycle.standing:
            self._publish(patient, cycle, change, now, [], out)

    def _cycle(self, patient: Patient) -> AlertCycle:
        if self.key not in patient.cycles:
            patient.cycles[self.key] = AlertCycle()
        return patient.cycles[self.key]

    def _rebuild(self, patient: Patient) -> ModelState:
        state = self.model.start()
        for event in patient.history.observations(patient.id):
            self.model.step(state, event, event.time.timestamp())
        patient.states[self.model.id] = state
        return state

    def _publish(
        self,
        patient: Patient,
        cycle: AlertCycle,
        change: Change,
        now: float,
        reasons: list[Reason],
        out: Outputs,
    ) -> None:
        alert = write_alert(patient, self.model, cycle, change, now, reasons, self.policy)
        cycle.last_alert = alert if cycle.standing else None
        out.alerts.append(alert)
