"""ADT messages, as movements."""

from contextlib import suppress
from datetime import datetime
from zlib import crc32

from streams.feeds import hl7, values
from streams.feeds.ages import age_on
from streams.feeds.hl7_fields import Fields, Vocabulary, place
from streams.feeds.identifiers import checked
from streams.feeds.message import Message, Movement, Trigger
from streams.feeds.refusals import RefusedError
from streams.feeds.times import Clock, gives_minute

TRIGGERS: dict[str, Trigger] = {
    "A01": "admit",
    "A02": "transfer",
    "A03": "discharge",
    "A04": "register",
    "A06": "admit",
    "A07": "update",
    "A08": "update",
    "A11": "cancel_admit",
    "A12": "cancel_transfer",
    "A13": "cancel_discharge",
    "A17": "transfer",
    "A21": "suspend",
    "A22": "resume",
    "A52": "resume",
    "A53": "suspend",
    **dict.fromkeys(("A18", "A30", "A34", "A36", "A40", "A47"), "merge"),
}
# On these, EVN-6 is the time of the event that is being cancelled.
_CANCELLATIONS = frozenset({"A11", "A12", "A13", "A52", "A53"})
_OWN_TIME = {"A01": 44, "A04": 44, "A03": 45}
AGE_CODES = ("30525-0", "21612-7")

Patient = dict[str, Fields]  # the first segment of each name that follows one PID


def read_movements(
    code: str, segments: list[str], vocabulary: Vocabulary, clock: Clock, message: Message
) -> None:
    header: Patient = {}
    patients: list[Patient] = []
    for segment in segments:
        name = segment[:3]
        if name == "PID":
            patients.append({})
        if name in ("MSH", "EVN"):
            header.setdefault(name, hl7.fields(segment))
        elif patients and name in ("PID", "PV1", "MRG", "OBX"):
            fields = hl7.fields(segment)
            if name != "OBX" or hl7.first(fields[3]) in AGE_CODES:
                patients[-1].setdefault(name, fields)
            else:
                message.skipped.append("other_type")
    for patient in patients or [{}]:
        try:
            movement = _movement(code, header | patient, vocabulary, clock)
        except RefusedError as error:
            message.refusals.append(error.refusal)
            continue
        if movement is None:
            message.skipped.append("other_visit")
        else:
            message.movements.append(movement)


def _movement(code: str, found: Patient, vocabulary: Vocabulary, clock: Clock) -> Movement | None:
    msh, evn, pid, pv1, mrg, obx = (
        found.get(name, hl7.NO_SEGMENT) for name in ("MSH", "EVN", "PID", "PV1", "MRG", "OBX")
    )
    trigger, where = TRIGGERS[code], place(pv1[3])
    outpatient = hl7.first(pv1[2]) in ("P", "O", "R")
    # Billing goes on updating a visit for weeks after it ends, and still names the last bed.
    if trigger == "update" and (hl7.time(pv1[45]) or outpatient):
        return None
    if trigger == "register" and not where.label:
        return None

    patient_id = vocabulary.patient_id(pid)
    if patient_id is None:
        raise RefusedError("no_patient", "no identifier to take in PID-3")
    times = [(hl7.time(evn[2]), "EVN-2"), (hl7.first(msh[7]), "MSH-7")]
    if code in _OWN_TIME:
        times.insert(0, (hl7.time(pv1[_OWN_TIME[code]]), f"PV1-{_OWN_TIME[code]}"))
    if code not in _CANCELLATIONS and gives_minute(occurred := hl7.time(evn[6])):
        times.insert(0, (occurred, "EVN-6"))
    time = clock.first_of(*times)

    # A cancellation undoes one more step each time, so it is a repeat even under a new id.
    message_id = "" if code in _CANCELLATIONS else f"{hl7.first(msh[10])}|{evn[2]}"
    token = crc32(f"{code}|{message_id}|{time}|{pv1[3]}|{mrg[1]}".encode(errors="replace"))
    if trigger == "merge":
        old_id = vocabulary.identifier(mrg[1] or mrg[4])
        if old_id is None:
            raise RefusedError("no_patient", "no identifier to take in MRG-1")
        if old_id == patient_id:  # only accounts or visits were merged
            return None
        return Movement(trigger, old_id, time, token, into=patient_id)
    encounter = checked(hl7.first(pv1[19]), "PV1-19") or None
    age, sex = _age(pid, obx, time), values.sex(hl7.first(pid[8]))
    movement = Movement(trigger, patient_id, time, token, where, encounter, age, sex=sex)
    movement.outpatient = outpatient
    with suppress(RefusedError):
        movement.entered = clock.read(hl7.time(evn[2]), "EVN-2")
    return movement


def _age(pid: Fields, obx: Fields, time: datetime) -> float | None:
    """A stated age in years, or the whole years since PID-7."""
    stated = values.quantity(hl7.text(obx[5][:32]))
    if stated and stated[1] >= 0 and hl7.first(obx[6]).lower() in ("a", "yr", "years"):
        return stated[1]
    return age_on(time.date(), hl7.first(pid[7]))
