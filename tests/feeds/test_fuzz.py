"""For a longer run: `FUZZ_ROUNDS=500000 pytest tests/feeds/test_fuzz.py --timeout 0`."""

import json
import os
import random

import msgspec
import pytest

from streams.feeds.intake import Intake
from streams.feeds.refusals import CAUSES, SKIPS
from streams.feeds.site import Site
from tests.feeds import messages as m

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 4000))
BED = "ICU^^1"
HL7 = [
    m.oru(m.obx("150037^^MDC", 99), m.obx(m.ABP_MEAN, 70), m.obx(m.CUFF_MEAN, 9, "kPa")),
    m.oru(m.obx("HR", 80), m.obx("MAP", 70, time="202610250230"), patient="", bed=BED),
    m.oru(m.obx(m.LACTATE, "<^7", "mg/dL", bounds="1-2", status="C"), m.obx("X", 1), "SPM|1"),
    *(m.alarm(0, p, "196670^^MDC", m.obx("150344^^MDC", 90, "[degF]")) for p in ("start", "end")),
    *(
        m.adt(f"A{number:02}", number % 3, patient, BED, "V1", f"MRG|{other}", born="19700101")
        for number in (1, 2, 3, 4, 8, 11, 12, 13, 17, 21, 40)
        for patient, other in ("AB", "BA")
    ),
]
REPORT = {"resourceType": "DiagnosticReport", "result": [{"reference": "#r"}]}
FHIR = [
    m.observation("85354-9", component=[{"code": m.coded("8478-0")} | m.quantity(70)]),
    m.bundle(
        {"resourceType": "Patient", "id": "FAKE-1", "identifier": [{"value": "A"}]},
        m.observation("2524-7", 4, "mmol/L", referenceRange=[{"low": {"value": 1}}]),
        REPORT | {"contained": [m.observation("1-8", id="r", valueString="<7")]},
    ),
    {"hl7_raw": HL7[0]},
]
PIECES = [
    *(bytes([byte]) for byte in b'|^~\\&\r\n\x0b\x1c\x00\xff"{[-+.,0 '),
    *(text.encode() for text in ("MSH|", "OBX|", "\\X", "+9999", "1e99", "²", "٣", "9" * 300, "ß")),
]
VALUES = [None, True, -1, 1e308, 10**40, "", " ", "#", "/", "x" * 600, [], {}, [[]], [{}], [None]]


def damaged(rng, raw):
    raw = bytearray(raw)
    for _ in range(rng.choice([0, 1, 1, 2, 6])):
        start = rng.randrange(len(raw) + 1)
        end = start + rng.choice([0, 0, 1, 1, 4, 40])
        raw[start:end] = rng.choice([b"", rng.choice(PIECES), raw[rng.randrange(start + 1) : end]])
    return bytes(raw)


def reshaped(rng, node):
    if rng.random() < 0.03:
        return rng.choice(VALUES + FHIR)
    if isinstance(node, dict):
        return {key: reshaped(rng, value) for key, value in node.items() if rng.random() > 0.03}
    return [reshaped(rng, value) for value in node] if isinstance(node, list) else node


def hl7_input(rng):
    return damaged(rng, rng.choice(rng.choice([HL7[:5], HL7])).encode())


def fhir_input(rng):
    raw = json.dumps(reshaped(rng, rng.choice(FHIR))).encode()
    return damaged(rng, raw) if rng.random() < 0.3 else raw


@pytest.mark.parametrize("make", [hl7_input, fhir_input])
def test_damaged_messages_are_all_accounted_for_and_give_only_valid_events(make):
    rng, site = random.Random(5), Site(timezone="Europe/Paris")
    intake, stored, fates = Intake(site), {}, set()
    for number in range(ROUNDS):
        raw = make(rng)
        result = intake.read(raw, rng.choice([None, m.at(number).timestamp()]))
        assert bool(result.events or result.refusals) != (result.irrelevant in SKIPS), raw
        for event in result.events:
            assert msgspec.json.decode(msgspec.json.encode(event), type=type(event)) == event, raw
        for cause, detail in result.refusals:
            assert cause in CAUSES
            assert "FAKE" not in detail
        fates |= {"event"} if result.events else {*m.causes(result), result.irrelevant}
        if number % 500 == 0:
            stored = {key: entry for key, entry in (stored | intake.changes()).items() if entry}
            intake = Intake(site, stored=stored)
    assert {"event", "bad_time", "no_patient", "malformed", "unknown_unit"} <= fates
