"""Invented messages for tests. Every identifier in them is plainly fake."""

import json
from datetime import UTC, datetime, timedelta

from streams.feeds.intake import Intake
from streams.feeds.site import Site

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
ABP_MEAN = "150039^MDC_PRESS_BLD_ART_ABP_MEAN^MDC"
CUFF_MEAN = "150023^MDC_PRESS_BLD_NONINV_MEAN^MDC"
HEART_RATE = "147842^MDC_ECG_HEART_RATE^MDC"
LACTATE = "2524-7^Lactate^LN"
VTACH = "199832^MDC_EVT_ECG_V_TACHY^MDC"
ALARM = "196616^MDC_EVT_ALARM^MDC"
LOINC = "http://loinc.org"


def at(minutes):
    return NOON + timedelta(minutes=minutes)


def stamp(minutes):
    return f"{at(minutes):%Y%m%d%H%M%S}+0000"


def segment(name, fields):
    """A segment from its fields, by their HL7 numbers."""
    first = 2 if name == "MSH" else 1
    return "|".join([name, *(str(fields.get(n, "")) for n in range(first, max(fields) + 1))])


def obx(
    code, value, unit="mm[Hg]", *, kind="NM", line="", bounds="", flags="", status="R", time=""
):
    fields = {2: kind, 3: code, 4: line, 5: value, 6: unit, 7: bounds, 8: flags, 11: status}
    return segment("OBX", fields | {14: time})


def message(kind, *segments, sent=None, mode="P", charset="", message_id="1"):
    sent = stamp(0) if sent is None else sent
    header = {2: "^~\\&", 3: "FAKE", 7: sent, 9: kind, 10: message_id, 11: mode, 18: charset}
    return "\r".join([segment("MSH", header), *segments])


def oru(*rows, patient="FAKE-1^^^^MR", bed="", obr=None, kind="ORU^R01", **header):
    context = f"PID|||{patient}", f"PV1||I|{bed}", segment("OBR", {1: 1} | (obr or {}))
    return message(kind, *context, *rows, **header)


def pressure(minutes, value=70, **where):
    return oru(obx(ABP_MEAN, value), sent=stamp(minutes), **where)


def alarm(minutes, phase, event=VTACH, *rows, flags="A~PH~SP", **where):
    phase_row = obx("68481^MDC_ATTR_EVENT_PHASE^MDC", phase, "", kind="ST")
    first = obx(ALARM, event, "", kind="CWE", flags=flags)
    return oru(first, *rows, phase_row, kind="ORU^R40", sent=stamp(minutes), **where)


def visit(patient, bed="", encounter="", born="", more=None):
    pid = segment("PID", {3: f"{patient}^^^^MR", 7: born})
    return pid, segment("PV1", {2: "I", 3: bed, 19: encounter} | (more or {}))


def adt(trigger, minutes, patient, bed="", encounter="", *extra, born="", more=None):
    segments = f"EVN|{trigger}|{stamp(minutes)}", *visit(patient, bed, encounter, born, more)
    return message(f"ADT^{trigger}", *segments, *extra, sent=stamp(minutes))


def coded(*codes, system=LOINC):
    return {"coding": [{"system": system, "code": code} for code in codes]}


def quantity(value, unit="mm[Hg]"):
    return {"valueQuantity": {"value": value, "code": unit}}


def observation(code, value=None, unit="mm[Hg]", **more):
    resource = {
        "resourceType": "Observation",
        "status": "final",
        "code": coded(code),
        "subject": {"reference": "Patient/FAKE-1"},
        "effectiveDateTime": at(0).isoformat(),
    }
    return resource | (quantity(value, unit) if value is not None else {}) | more


def bundle(*resources, **more):
    entries = [{"fullUrl": f"urn:uuid:{r.get('id')}", "resource": r} for r in resources]
    return {"resourceType": "Bundle", "entry": entries} | more


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def read(content, received=None, **site):
    """One message through a new intake."""
    return Intake(Site(**site)).read(as_bytes(content), received and received.timestamp())


def only(content, **site):
    """The one event in a message, of which nothing is refused."""
    result = read(content, **site)
    assert result.refusals == []
    (event,) = result.events
    return event


def causes(result):
    return [refusal.cause for refusal in result.refusals]


def events_of(*contents, intake=None):
    intake = intake or Intake(Site())
    return [event for content in contents for event in intake.read(as_bytes(content)).events]
