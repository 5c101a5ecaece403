"""Put a change of status into words, with its evidence."""

from datetime import datetime
from hashlib import sha256
from itertools import islice
from math import isnan

import msgspec

from streams.engine.history import History, moment
from streams.engine.lifecycle import AlertCycle, Change
from streams.engine.model import Card, Model
from streams.engine.patient import Patient
from streams.engine.policy import MINUTE, Policy
from streams.events import Alert, Evidence, Reason, RecentValue

RECENT_PRESSURES = 10
RECENT_OF_EACH_NAME = 2
NO_MODEL = "none"

_SUMMARIES = {
    "threshold": "Risk of {outcome} within {horizon} is {risk}.",
    "worsening": "Worsening: risk of {outcome} within {horizon} is now {risk}.",
    "still_at_risk": "Pressure has recovered, but risk of {outcome} within {horizon} is {risk}.",
    "signal_restored": "The signal is back. Risk of {outcome} within {horizon} is {risk}.",
    "improved": "Improved: risk of {outcome} within {horizon} is down to {risk}.",
    "silence": "No usable signal: this patient is not being scored.",
    "model_failed": "The model failed: this patient is not being scored.",
    "model_removed": "This predictor was taken out of service, and no longer scores this patient.",
    "expired": "Nothing has been heard for so long that this patient is no longer followed.",
    "discharged": "The stay has ended.",
    "merged": "This id was merged into another, which is followed from here on.",
    "suspended": "Scoring is suspended for this patient.",
}


def is_validated(model: Model, patient: Patient) -> bool:
    """No data here can label a risk that was made from cuff readings."""
    return model.follows != "pressure" or not patient.history.pressure.cuff


def write_alert(
    patient: Patient,
    model: Model,
    cycle: AlertCycle,
    change: Change,
    now: float,
    reasons: list[Reason],
    policy: Policy,
) -> Alert:
    card, time = model.card, moment(now)
    risk = None if change.state == "no_signal" else cycle.risk
    if change.state == "ongoing":
        summary = _low_pressure_summary(patient, now, policy)
        reasons = [Reason("rule", summary, None, ("map",)), *reasons]
    else:
        summary = _SUMMARIES[change.cause].format(
            outcome=card.outcome.replace("_", " "),
            horizon=_duration(card.horizon_minutes),
            risk=f"{risk or 0:.1%}",
        )
    if change.state == "no_signal" and cycle.status != "clear":
        summary += " The last alert was never cleared."

    inputs = [name for reason in reasons for name in reason.inputs]
    if model.follows == "pressure":
        inputs.insert(0, "map")
    validated = is_validated(model, patient)
    return Alert(
        id=_alert_id(patient.id, card.predictor, model.id, time, change),
        patient_id=patient.id,
        time=time,
        predictor=card.predictor,
        state=change.state,
        cause=change.cause,
        level=change.level,
        risk=risk,
        threshold=card.threshold,
        model=model.id,
        horizon_minutes=card.horizon_minutes,
        outcome=card.outcome,
        evidence=Evidence(
            summary,
            reasons,
            [value for name in dict.fromkeys(inputs) for value in _recent(patient.history, name)],
            _caveats(card, validated),
        ),
        validated=validated,
        unit=patient.unit,
        bed=patient.bed,
        encounter=patient.encounter,
    )


def withdraw_alert(patient: Patient, standing: Alert, now: float) -> Alert:
    """Clear an alert whose predictor has no live model any more."""
    change, time = Change("cleared", "model_removed"), moment(now)
    return msgspec.structs.replace(
        standing,
        id=_alert_id(patient.id, standing.predictor, NO_MODEL, time, change),
        time=time,
        **change._asdict(),
        risk=None,
        model=NO_MODEL,
        evidence=Evidence(_SUMMARIES[change.cause], [], [], []),
        unit=patient.unit,
        bed=patient.bed,
    )


def _alert_id(patient_id: str, predictor: str, model: str, time: datetime, change: Change) -> str:
    about = msgspec.json.encode([patient_id, predictor, model, time, *change])
    return sha256(about).hexdigest()[:32]


def _low_pressure_summary(patient: Patient, now: float, policy: Policy) -> str:
    value = patient.history.pressure.latest
    latest = f"MAP is {value:.0f} mmHg"
    if patient.low_since is None or value > policy.low_map:
        return f"{latest}, and was low when the signal was lost."
    lasted = _duration(round((now - patient.low_since) / MINUTE))
    return f"{latest}, and has been {policy.low_map:g} or less for {lasted}."


def _duration(minutes: int) -> str:
    return f"{minutes} min" if minutes < 120 else f"{minutes / 60:.0f} h"


def _recent(history: History, name: str) -> list[RecentValue]:
    """The last few values of one input, oldest first."""
    if name == "map":
        newest = list(islice(history.pressure.readings(), RECENT_PRESSURES))
        return [RecentValue(name, moment(t), mean, "mmHg") for t, mean, _ in reversed(newest)]
    labs = [lab for lab in history.labs if lab.test == name][-RECENT_OF_EACH_NAME:]
    alarms = [index for index, alarm in enumerate(history.alarm_names) if alarm == name]
    recent = [
        RecentValue(name, moment(lab.time.timestamp()), lab.value, lab.unit, lab.flag)
        for lab in labs
    ]
    for index in alarms[-RECENT_OF_EACH_NAME:]:
        time, value = history.alarm_times[index], history.alarm_values[index]
        recent.append(RecentValue(name, moment(time), None if isnan(value) else value))
    return recent


def _caveats(card: Card, validated: bool) -> list[str]:
    caveats = []
    if card.data.simulated:
        caveats.append("The model learned from simulated patients.")
    if card.stand_in:
        caveats.append(f"The model learned a stand-in outcome: {card.outcome.replace('_', ' ')}.")
    if not validated:
        caveats.append("Made from cuff readings, for which the model is not validated.")
    return caveats
