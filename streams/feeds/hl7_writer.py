"""Events as the HL7 messages that monitors, labs and admission systems would send.

Reading them back gives the same events, so a cohort can exercise the whole intake.
"""

from datetime import UTC, datetime
from hashlib import blake2b

from streams.events import Alarm, Event, Lab, Pressure, Stay
from streams.feeds import nomenclature as terms
from streams.feeds.codes import BUILT_IN, PRESSURE_PARTS
from streams.feeds.hl7 import escape
from streams.feeds.hl7_movements import AGE_CODES
from streams.feeds.lab_tests import LAB_TESTS

_LOCAL = "99ICU"
_NO_SEPARATORS = str.maketrans("", "", "-T:")
_MMHG = "266016^MDC_DIM_MMHG^MDC"
_ALARM = "196616^MDC_EVT_ALARM^MDC"
_PRESSURES = {"arterial": (150037, "ART_ABP"), "cuff": (150021, "NONINV")}  # from the systolic
_TRIGGERS = {
    "admit": "A01",
    "transfer": "A02",
    "discharge": "A03",
    "suspend": "A21",
    "resume": "A22",
    "merge": "A40",
}
_STATUSES = {None: "", "final": "F", "preliminary": "P", "corrected": "C", "withdrawn": "W"}
_PRIORITIES = {name: code for code, name in terms.PRIORITIES.items()}
# The first code listed for each measure.
_MEASURES = {
    concept.name: concept
    for concept in reversed(BUILT_IN.values())
    if concept.kind in ("vital", *PRESSURE_PARTS)
}


def to_hl7(event: Event) -> tuple[str, bytes]:
    """The message's id, which is a hash of what it says, and the message."""
    time = _time(event.time)
    if isinstance(event, Pressure):
        sender, kind, body = "MONITOR", "ORU^R01^ORU_R01", _pressure(event, time)
    elif isinstance(event, Alarm):
        sender, kind, body = "MONITOR", "ORU^R40^ORU_R40", _alarm(event, time)
    elif isinstance(event, Lab):
        sender, kind, body = "LAB", "ORU^R01^ORU_R01", _lab(event, time)
    else:
        sender, kind, body = "ADT", f"ADT^{_TRIGGERS[event.action]}", _stay(event, time)
    text = "\r".join(body)
    message_id = blake2b(text.encode(), digest_size=10).hexdigest()
    header = (
        f"MSH|^~\\&|{sender}|ICU-STREAMS|||{time}||{kind}|{message_id}|P|2.6||||||UNICODE UTF-8"
    )
    return message_id, f"{header}\r{text}\r".encode()


def _pressure(reading: Pressure, time: str) -> list[str]:
    first, line = _PRESSURES[reading.source]
    segments = [_pid(reading.patient_id), f"OBR|1|||182777000^monitoring of patient^SCT|||{time}"]
    parts = (("SYS", reading.systolic), ("DIA", reading.diastolic), ("MEAN", reading.map))
    for number, (part, value) in enumerate(parts, first):
        if value is not None:
            code = f"{number}^MDC_PRESS_BLD_{line}_{part}^MDC"
            segments.append(
                f"OBX|{len(segments) - 1}|NM|{code}|1.1.1.{number}|{_number(value)}|{_MMHG}"
                f"|||||R|||{time}"
            )
    return segments


def _alarm(alarm: Alarm, time: str) -> list[str]:
    measured, _, side = alarm.alarm.rpartition("_")
    measure = _MEASURES.get(measured) if side in (terms.HIGH, terms.LOW) else None
    name = side if measure else alarm.alarm
    standard = name in terms.EVENTS and (measure or name not in (terms.HIGH, terms.LOW))
    if standard and name != terms.HEARTBEAT and (alarm.technical or name not in terms.TECHNICAL):
        event = "{}^MDC_EVT_{}^MDC".format(*terms.EVENTS[name][0])
    else:
        event = f"{escape(name)}^^{_LOCAL}"

    rows = [("CWE", _ALARM, event, "")]
    if measure is not None:
        unit = "Cel" if measured == "TEMP" else _MMHG if measure.kind != "vital" else ""
        code = f"{measure.key.removeprefix('MDC:')}^{measured}^MDC"
        rows.append(("NM", code, _number(alarm.value), unit))
    elif alarm.value is not None:
        rows.append(("NM", "68480^MDC_ATTR_ALERT_SOURCE^MDC", _number(alarm.value), ""))
    rows.append(("ST", "68481^MDC_ATTR_EVENT_PHASE^MDC", "start_only", ""))
    rows.append(("ST", "68482^MDC_ATTR_ALARM_STATE^MDC", "active", ""))
    if alarm.priority:
        priority = _PRIORITIES.get(alarm.priority) or escape(alarm.priority)
        rows.append(("ST", "68484^MDC_ATTR_ALARM_PRIORITY^MDC", priority, ""))
    rows.append(("ST", "68485^MDC_ATTR_ALERT_TYPE^MDC", "ST" if alarm.technical else "SP", ""))
    return [
        _pid(alarm.patient_id),
        f"OBR|1|||{_ALARM}|||{time}",
        *(
            f"OBX|{number}|{kind}|{code}|1.1.1.1.{number}|{value}|{unit}|||||R"
            for number, (kind, code, value, unit) in enumerate(rows, 1)
        ),
    ]


def _lab(lab: Lab, time: str) -> list[str]:
    test = LAB_TESTS.get(lab.test)
    code = f"{test.loinc.split()[0]}^{lab.test}^LN" if test else f"{escape(lab.test)}^^{_LOCAL}"
    unit = escape(lab.unit or (test.unit if test and lab.value is not None else ""))
    collected = _time(lab.collected) if lab.collected else ""
    return [
        _pid(lab.patient_id),
        f"OBR|1|||{code}|||{collected}{'|' * 15}{time}",
        f"OBX|1|NM|{code}||{_number(lab.value)}|{unit}||{lab.flag or ''}|||{_STATUSES[lab.status]}",
    ]


def _stay(stay: Stay, time: str) -> list[str]:
    event = f"EVN|{_TRIGGERS[stay.action]}|{time}||||{time}"
    if stay.action == "merge" and stay.into:
        return [event, _pid(stay.into), f"MRG|{_identifier(stay.patient_id)}"]
    unit, bed, encounter = (escape(text or "") for text in (stay.unit, stay.bed, stay.encounter))
    pid = _pid(stay.patient_id) + (f"|||||{escape(stay.sex)}" if stay.sex else "")
    segments = [event, pid, f"PV1||I|{unit}^^{bed}{'|' * 16}{encounter}"]
    if stay.age is not None:
        segments.append(f"OBX|1|NM|{AGE_CODES[0]}^Age^LN||{_number(stay.age)}|a^year^UCUM|||||F")
    return segments


def _pid(patient_id: str) -> str:
    return f"PID|||{_identifier(patient_id)}"


def _identifier(patient_id: str) -> str:
    return f"{escape(patient_id)}^^^ICU-STREAMS^MR"


def _number(value: float | None) -> str:
    return "" if value is None else repr(value).removesuffix(".0")


def _time(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().translate(_NO_SEPARATORS)
