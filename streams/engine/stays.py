"""What an admission, transfer or suspension says about the stay that the engine knows."""

from streams.engine.patient import Patient
from streams.events import Stay


def begins_another_stay(patient: Patient, stay: Stay, time: float) -> bool:
    """Readings often come before their admission message, so only a second admission does."""
    if stay.action != "admit" or patient.admitted is None or time <= patient.admitted:
        return False
    return stay.encounter is None or stay.encounter != patient.encounter


def ends_an_earlier_stay(patient: Patient, time: float) -> bool:
    """A discharge can arrive after the next admission, or carry the very same time."""
    if patient.admitted is None:
        return False
    return time < patient.admitted or (time == patient.admitted and patient.readmitted)


def note_movement(patient: Patient, stay: Stay, time: float) -> None:
    """Record where the patient is and whether they are suspended. The newest word stands."""
    if stay.action == "admit" and patient.admitted is None:
        patient.admitted = time
    if stay.action in ("suspend", "resume") and time >= patient.suspension_at:
        patient.suspension_at, patient.suspended = time, stay.action == "suspend"
    if stay.age is not None:
        patient.age = stay.age
    placed = stay.unit or stay.bed or stay.encounter
    if placed and stay.action in ("admit", "transfer") and time >= patient.moved_at:
        patient.moved_at = time
        if stay.unit and stay.unit != patient.unit:
            patient.unit, patient.bed = stay.unit, None
        patient.bed = stay.bed or patient.bed
        patient.encounter = stay.encounter or patient.encounter
