import json
from base64 import b64encode

import pytest

from streams.errors import InputError
from streams.feeds.intake import Intake
from streams.feeds.refusals import MAX_BYTES, MAX_NESTING, MAX_SEGMENTS
from streams.feeds.site import Site
from tests.feeds.messages import (
    adt,
    alarm,
    at,
    causes,
    message,
    observation,
    only,
    pressure,
    read,
)

HL7, FHIR = pressure(0), observation("76214-6", 70)


@pytest.mark.parametrize(
    "envelope",
    [
        {"hl7_raw": HL7, "source": "bridge"},
        {"payload": {"message": f"\x0b{HL7}\x1c\r"}},
        {"data": b64encode(HL7.encode()).decode()},
        json.dumps(HL7),
        {"resource": FHIR},
        {"resourceType": "Observation", "action": "create", "resource": FHIR},
        {"body": json.dumps(FHIR)},
        [FHIR],
        b"\xef\xbb\xbf" + json.dumps(FHIR).encode(),
    ],
)
def test_an_envelope_is_opened_whatever_its_field_is_called(envelope):
    assert only(envelope) == only(HL7)


def test_a_batch_in_one_record_gives_every_message():
    batch = "\r".join(
        ["FHS|^~\\&", "BHS|^~\\&", pressure(0, 70), pressure(1, 71), "BTS|2", "FTS|1"]
    )
    assert [event.map for event in read(batch).events] == [70, 71]


@pytest.mark.parametrize(
    ("named", "codec", "setting"),
    [
        ("8859/1", "latin-1", "utf-8"),
        ("UNICODE UTF-8", "utf-8", "latin-1"),
        ("", "cp1252", "cp1252"),
    ],
)
def test_the_character_set_is_the_headers_or_else_the_sites(named, codec, setting):
    raw = pressure(0, patient="FAKE-Ø", charset=named).encode(codec)
    assert only(raw, charset=setting).patient_id == "FAKE-Ø"


def test_a_mangled_name_costs_nothing_but_a_mangled_identifier_is_refused():
    assert only(pressure(0, patient="FAKE-1||Fäke").encode("latin-1")).patient_id == "FAKE-1"
    assert causes(read(pressure(0, patient="FAKE-Ø").encode("latin-1"))) == ["bad_encoding"]


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "unknown_format"),
        (b"hello", "unknown_format"),
        (HL7.encode("utf-16"), "unknown_format"),
        (b'{"patient_id": "FAKE-1"}', "unknown_format"),
        (b'{"resourceType": "Observation", ', "malformed"),
        (FHIR | {"resourceType": "observation"}, "malformed"),
        (b'{"a": "\xff"}', "malformed"),
        (b"MSH|^~\\&|FAKE", "malformed"),
        (b"MSH|^^^^|FAKE", "malformed"),
        (HL7 + "x" * MAX_BYTES, "too_large"),
        (HL7 + "\rNTE" * MAX_SEGMENTS, "too_large"),
        ("[" * (MAX_NESTING + 1) + "]" * (MAX_NESTING + 1), "too_large"),
        ("[" * 200_000, "too_large"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_is_refused_with_its_cause(raw, cause):
    result = read(raw)
    assert (result.events, causes(result), result.irrelevant) == ([], [cause], None)


def test_a_tombstone_is_refused():
    assert causes(Intake(Site()).read(None)) == ["unknown_format"]


@pytest.mark.parametrize("kind", ["ACK", "ORM^O01", "ADT^A05", "SIU^S12"])
def test_other_kinds_of_message_are_irrelevant(kind):
    assert read(message(kind, "PID|||FAKE-1")).irrelevant == "other_type"


@pytest.mark.parametrize("mode", ["T", "D", "T^A"])
def test_test_messages_are_read_only_when_asked_for(mode):
    assert read(pressure(0, mode=mode)).irrelevant == "test_message"
    assert only(pressure(0, mode=mode), accept_test_messages=True).map == 70


def test_messages_of_one_time_are_ordered_as_the_engine_applies_them():
    ordered = [adt("A01", 0, "FAKE-1"), alarm(0, "start"), pressure(0), adt("A03", 0, "FAKE-1")]
    parse = Intake(Site()).parse
    orders = [parse(text.encode()).order for text in ordered]
    assert orders == sorted(set(orders))


def test_a_message_is_merged_by_the_earlier_of_its_time_and_its_timestamp():
    parse, noon = Intake(Site()).parse, at(0).timestamp()
    assert [parse(HL7.encode(), noon + late).time for late in (60, -60)] == [noon, noon - 60]


@pytest.mark.parametrize("site", [Site(timezone="Mars/Base"), Site(charset="hex")])
def test_a_bad_setting_is_named_at_the_start(site):
    with pytest.raises(InputError, match=site.timezone or site.charset):
        Intake(site)


@pytest.mark.parametrize("between", ["", "\r  "])
def test_joined_messages_are_each_read_under_their_own_header(between):
    result = read(adt("A03", 0, "FAKE-2") + between + pressure(1))
    assert [(e.kind, e.patient_id) for e in result.events] == [
        ("stay", "FAKE-2"),
        ("map", "FAKE-1"),
    ]


@pytest.mark.parametrize("end", [" ", "\\r", "<CR>"])
def test_a_result_whose_line_ends_were_lost_is_refused(end):
    assert causes(read(HL7.replace("\r", end))) == ["malformed"]


def test_a_notice_that_only_names_an_observation_is_refused():
    assert causes(read({"data": {"resourceType": "Observation", "id": "7"}})) == ["unknown_format"]


def test_a_structures_name_may_stand_for_the_message_type():
    assert only(pressure(0, kind="ORU_R01")) == only(HL7)
