"""The engine. It knows nothing of Kafka, files or the wall clock."""

from collections.abc import Iterable, Sequence
from datetime import timezone
from math import inf

from streams.engine import stays
from streams.engine.alerts import withdraw_alert
from streams.engine.history import ADDED, REVISED
from streams.engine.lifecycle import Change
from streams.engine.model import Model
from streams.engine.outputs import Outputs
from streams.engine.patient import Patient
from streams.engine.policy import HOUR, MINUTE, Policy
from streams.engine.pressures import ARTEFACT, AVERAGED, OPENED, REPEAT
from streams.engine.scoring import Circumstances, Scorer
from streams.errors import InputError
from streams.events import Alarm, Alert, Event, Lab, Pressure, Stay

TOO_LATE = "too_late"
_UNUSED_READINGS = (REPEAT, ARTEFACT)


class Engine:
    """Scores a set of patients.

    If each patient's events come in time order, the result is the same however they are cut
    into batches, and whether or not the patients are stored and adopted in between.
    """

    def __init__(
        self,
        models: Sequence[Model],
        policy: Policy | None = None,
        shadows: Sequence[Model] = (),
        *,
        partitioned: bool = False,
        noted: list[Circumstances] | None = None,
    ) -> None:
        """A `partitioned` engine has only some patients, so it hands merged histories back.

        `noted` gets the circumstances of each score, for trying other thresholds afterwards.
        """
        self._noted = noted
        self._partitioned = partitioned
        self.policy = policy = policy or Policy()
        self.patients: dict[str, Patient] = {}
        self._late = policy.late_hours * HOUR
        self._keep_minutes = max(1, round(policy.history_hours * 60))
        self._shortest_limit = MINUTE * min(
            policy.arterial_silence_minutes,
            policy.cuff_silence_minutes,
            policy.monitor_silence_minutes,
        )
        self.use_models(models, shadows)

    def use_models(self, models: Sequence[Model], shadows: Sequence[Model] = ()) -> None:
        """Swap models. A new one is warmed from each patient's history when it first scores."""
        scorers = [Scorer(model, self.policy, shadow=False, noted=self._noted) for model in models]
        scorers += [Scorer(model, self.policy, shadow=True, noted=None) for model in shadows]
        keys, ids = {s.key for s in scorers}, {s.model.id for s in scorers}
        if not len(scorers) == len(keys) == len(ids):
            raise InputError("Give one live model a predictor, and no model twice.")
        self._scorers, self._keys, self._ids = scorers, keys, ids
        self._on_pressure = [scorer for scorer in scorers if scorer.follows_pressure]
        self._on_events = [scorer for scorer in scorers if not scorer.follows_pressure]
        for patient in list(self.patients.values()):
            self.adopt(patient)

    def adopt(self, patient: Patient) -> None:
        """Take over a stored patient, who may have been scored by other models or settings."""
        patient.states = {id_: s for id_, s in patient.states.items() if id_ in self._ids}
        patient.due = -inf
        self.patients[patient.id] = patient

    def apply(self, events: Iterable[Event], out: Outputs | None = None) -> Outputs:
        """Apply events one at a time, in the order given, adding to `out` if there is one."""
        out = out or Outputs()
        patients, late, mark_changed = self.patients, self._late, out.changed.add
        converted, time = None, 0.0
        for index, event in enumerate(events):
            # Neighbours often share a time, and comparing costs a tenth of converting.
            if event.time != converted:
                time = event.time.timestamp()
                # In a zone with summer time, two moments an hour apart can compare as equal.
                converted = event.time if type(event.time.tzinfo) is timezone else None
            patient = patients.get(event.patient_id)
            mark_changed(event.patient_id)
            if patient is None or (time > patient.due and not self._settle(patient, time, out)):
                patient = self._begin(event.patient_id, time)
            elif patient.ended is not None:
                if not _reopens(patient, event, time):
                    out.ignored[event.kind, "discharged"] += 1
                    continue
                patient = self._begin(patient.id, time, patient.age)

            if time > patient.newest:
                patient.newest = time
            elif time < patient.newest - late and not (isinstance(event, Stay) or event.merged):
                out.refused.append((index, TOO_LATE))
                continue

            if isinstance(event, Pressure):
                self._take_pressure(patient, event, time, out)
            elif isinstance(event, Stay):
                self._take_stay(patient, event, time, out)
            else:
                self._take_observation(patient, event, time, out)
        return out

    def tick(self, now: float) -> Outputs:
        """Let event time reach `now`, revealing silence and expiry. It makes no scores."""
        out = Outputs()
        for patient in [p for p in self.patients.values() if now - p.behind > p.due]:
            published = len(out.alerts)
            kept = self._settle(patient, now - patient.behind, out)
            if not kept or len(out.alerts) > published:
                out.changed.add(patient.id)
        return out

    def standing_alerts(self) -> list[Alert]:
        """The last alert of every patient and predictor that still needs attention."""
        cycles = (cycle for patient in self.patients.values() for cycle in patient.cycles.values())
        return [cycle.last_alert for cycle in cycles if cycle.last_alert is not None]

    def _take_pressure(self, patient: Patient, event: Pressure, time: float, out: Outputs) -> None:
        fate = patient.history.pressure.add(time, event, self._keep_minutes)
        if fate is not AVERAGED:
            if fate is OPENED:
                self._follow_low_pressure(patient)
            if fate not in _UNUSED_READINGS:
                patient.due = min(patient.due, time + self._shortest_limit)
            elif patient.scored:
                out.ignored["map", fate] += 1
        if not patient.scored:
            out.ignored["map", "not_scored"] += 1
            return
        if event.merged:
            return
        if time > patient.alive_at:
            patient.alive_at = time
        if fate is OPENED and time >= patient.watched_from:
            for scorer in self._on_pressure:
                scorer.score(patient, time, out)
        if time >= patient.rescore_at:
            self._score_events(patient, out)

    def _take_observation(
        self, patient: Patient, event: Alarm | Lab, time: float, out: Outputs
    ) -> None:
        fate: str | None
        if isinstance(event, Lab):
            fate = patient.history.add_lab(event, self.policy)
        else:
            if time > patient.alive_at and not event.merged:
                patient.alive_at = time
            fate = None if event.technical else patient.history.add_alarm(time, event, self.policy)

        if fate not in (ADDED, REVISED, None):
            out.ignored[event.kind, fate] += 1
        elif not patient.scored:
            out.ignored[event.kind, "not_scored"] += 1
        elif event.merged:
            patient.states.clear()
        elif fate is REVISED:
            patient.states.clear()
            self._score_events(patient, out)
        elif fate is ADDED:
            for scorer in self._scorers:
                scorer.observe(patient, event)
            self._score_events(patient, out)
        elif time >= patient.rescore_at:
            self._score_events(patient, out)

    def _take_stay(self, patient: Patient, stay: Stay, time: float, out: Outputs) -> None:
        if stay.action == "merge" and stay.into is not None:
            history = patient.history.merged_into(stay.into)
            self._end(patient, "merged", time, out)
            if self._partitioned:
                out.forwarded += history
            else:
                out.alerts += self.apply(history).alerts
        elif stay.action != "discharge":
            if stays.begins_another_stay(patient, stay, time):
                self._end(patient, "discharged", time, out)
                patient = self._begin(patient.id, patient.newest, patient.age)
                patient.readmitted = True
            stays.note_movement(patient, stay, time)
            self._update_scope(patient, out)
        elif stays.ends_an_earlier_stay(patient, time):
            out.ignored["stay", REPEAT] += 1
        else:
            self._end(patient, "discharged", time, out)

    def _score_events(self, patient: Patient, out: Outputs) -> None:
        now = patient.newest
        patient.rescore_at = now + self.policy.rescore_minutes * MINUTE
        patient.due = min(patient.due, now + self._shortest_limit)
        for scorer in self._on_events:
            scorer.score(patient, now, out)

    def _follow_low_pressure(self, patient: Patient) -> None:
        """Judge the minute that has just closed: its mean is steadier than one reading."""
        pressure = patient.history.pressure
        gap = pressure.opened_at - pressure.previous_at
        unbroken = gap <= self.policy.cuff_silence_minutes * MINUTE
        if pressure.previous_mean > self.policy.low_map or not unbroken:
            patient.low_since = None
        elif patient.low_since is None:
            patient.low_since = pressure.previous_at

    def _begin(self, patient_id: str, time: float, age: float | None = None) -> Patient:
        """Only the `age` outlives a stay: a child's monitor may run on after the discharge."""
        patient = Patient(patient_id, time, time, age=age, scored=self.policy.covers(age, None))
        self.patients[patient_id] = patient
        return patient

    def _end(self, patient: Patient, cause: str, left_at: float, out: Outputs) -> None:
        now = patient.newest
        for scorer in self._scorers:
            scorer.close(patient, Change("cleared", cause), now, out)
        ended = self._begin(patient.id, now, patient.age)
        ended.admitted, ended.moved_at = patient.admitted, left_at
        ended.ended, ended.scored = now, False

    def _update_scope(self, patient: Patient, out: Outputs) -> None:
        scored = not patient.suspended and self.policy.covers(patient.age, patient.unit)
        if scored and not patient.scored:
            patient.watched_from, patient.due = patient.newest, -inf
        elif patient.scored and not scored:
            for scorer in self._scorers:
                scorer.close(patient, Change("cleared", "suspended"), patient.newest, out)
        patient.scored = scored

    def _drop_unserved(self, patient: Patient, out: Outputs) -> None:
        """A live alert must not go on standing with no model left to clear it."""
        for key in sorted(patient.cycles.keys() - self._keys):
            cycle = patient.cycles.pop(key)
            if (standing := cycle.last_alert) is not None and key == standing.predictor:
                out.alerts.append(
                    withdraw_alert(patient, standing, max(patient.newest, cycle.clock))
                )

    def _settle(self, patient: Patient, now: float, out: Outputs) -> bool:
        """Act on every limit that ran out before `now`. False if the patient is forgotten."""
        if not patient.cycles.keys() <= self._keys:
            self._drop_unserved(patient, out)
        if patient.ended is not None:
            due = expiry = patient.ended + self._late
        else:
            due = expiry = patient.newest + self.policy.forget_hours * HOUR
            self._update_scope(patient, out)
            for scorer in self._scorers if patient.scored else ():
                deadline = scorer.check_silence(patient, min(now, expiry), out)
                if deadline is not None and deadline < due:
                    due = deadline
        patient.due = due
        if now <= expiry:
            return True
        for scorer in self._scorers:
            scorer.close(patient, Change("no_signal", "expired"), expiry, out)
        del self.patients[patient.id]
        return False


def _reopens(ended: Patient, event: Event, time: float) -> bool:
    """Results and paperwork trail a discharge; only an admission or a device starts again."""
    if isinstance(event, Stay):
        # Both may be entered after the fact, so the readings in between do not count.
        return event.action == "admit" and time >= ended.moved_at and time != ended.admitted
    return time > ended.newest and not isinstance(event, Lab)
