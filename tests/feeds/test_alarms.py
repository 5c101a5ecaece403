import pytest

from streams.events import Alarm
from streams.feeds.parser import Parser
from streams.feeds.site import Site
from tests.feeds.messages import (
    ABP_MEAN,
    ALARM,
    CUFF_MEAN,
    HEART_RATE,
    VTACH,
    alarm,
    at,
    causes,
    events_of,
    obx,
    only,
    oru,
    read,
    stamp,
)

LOW, HIGH = "196670^MDC_EVT_LO^MDC", "196648^MDC_EVT_HI^MDC"


def attribute(number, value):
    return obx(f"{number}^^MDC", value, "", kind="ST")


def direct(minutes, event, *rows):
    return oru(obx(event, "words", "", kind="ST"), *rows, kind="ORU^R40", sent=stamp(minutes))


def times(*messages):
    return [(event.time - at(0)).total_seconds() / 60 for event in events_of(*messages)]


def test_the_event_may_be_the_value_or_the_code_of_its_row():
    beats = obx(HEART_RATE, 160, "/min")
    assert only(alarm(0, "start", VTACH, beats)) == Alarm("FAKE-1", at(0), "VTACH", 160, "high")
    assert only(direct(0, VTACH, beats)) == Alarm("FAKE-1", at(0), "VTACH", 160)


@pytest.mark.parametrize(
    ("event", "source", "name", "value"),
    [
        (LOW, obx("150456^^MDC", 88, "%"), "SPO2_LOW", 88),
        (HIGH, obx(HEART_RATE, 140, "/min"), "HR_HIGH", 140),
        ("196674^^MDC", obx(ABP_MEAN, 8, "kPa"), "BP_MEAN_LOW", 60.005),
        (LOW, obx(CUFF_MEAN, 55), "NIBP_MEAN_LOW", 55),
        (HIGH, obx("150344^^MDC", 104, "266560^^MDC"), "TEMP_HIGH", 40),
        (HIGH, obx("150344^^MDC", 104, ""), "TEMP_HIGH", None),
        (LOW, attribute(68480, HEART_RATE), "HR_LOW", None),
        (LOW, obx("77^Flow^99FAKE", 3, "L/min"), "77_LOW", 3),
        ("199999^^MDC", "NTE", "MDC:199999", None),
        ("5^MDC_EVT_ECG_ASYSTOLE^MDC", "NTE", "ASYSTOLE", None),
    ],
)
def test_an_alarm_is_named_from_its_event_and_its_source(event, source, name, value):
    found = only(alarm(0, "start", event, source))
    assert (found.alarm, found.value) == (name, value)


def test_a_site_can_map_an_event_a_source_or_a_whole_name_or_ignore_one():
    flow = alarm(0, "start", LOW, obx("77", 3, ""))
    assert only(alarm(0, "start", "9^^99FAKE"), alarm_codes={"9": "VFIB"}).alarm == "VFIB"
    assert only(flow, vital_codes={"77": "RESP"}).alarm == "RESP_LOW"
    assert only(flow, alarm_codes={"77_LOW": "APNEA"}).alarm == "APNEA"
    assert read(alarm(0, "start"), ignored_codes=("MDC:199832",)).irrelevant == "ignored_code"


def test_a_mapped_alarm_among_readings_is_found():
    result = read(
        oru(obx("AL9", "on", "", kind="ST"), obx(ABP_MEAN, 70)), alarm_codes={"AL9": "VFIB"}
    )
    assert [event.kind for event in result.events] == ["alarm", "map"]


def test_all_phases_are_one_alarm_and_the_next_start_is_another():
    phases = ["start", "continue", "update", "escalate", "acknowledged", "end", "start"]
    assert times(*(alarm(minutes, phase) for minutes, phase in enumerate(phases))) == [0, 6]


def test_the_older_codes_for_phase_and_state_are_read():
    started = direct(0, VTACH, attribute(68165, "start"), attribute(68166, "active"))
    over = direct(9, VTACH, attribute(68165, "update"), attribute(68166, "inactive"))
    assert (times(started, over), times(over)) == ([0], [])


@pytest.mark.parametrize("phase", ["start_only", "tpoint"])
def test_alarms_with_no_end_each_count_but_a_resent_one_does_not(phase):
    assert times(alarm(0, phase), alarm(0, phase), alarm(1, phase)) == [0, 1]


def test_an_alarm_whose_start_is_missed_or_overtaken_counts_once():
    assert times(alarm(1, "continue"), alarm(2, "continue"), alarm(0, "start")) == [1]
    assert times(alarm(0, "start"), alarm(2, "end"), alarm(1, "continue")) == [0]
    assert times(alarm(2, "end")) == []


def test_an_escalation_to_another_event_is_known_by_the_alarms_id():
    first = alarm(0, "start", "199728^^MDC", obr={3: "A7^FAKE"})
    assert times(first, alarm(1, "escalate", obr={3: "A8^FAKE", 29: "^A7&FAKE"})) == [0]


def test_an_alarm_with_no_phase_is_one_while_it_keeps_coming():
    assert times(*(direct(minutes, VTACH) for minutes in (0, 0.5, 1, 1.5, 10))) == [0, 10]


def test_priority_and_type_come_from_attributes_or_from_flags():
    flagged = only(alarm(0, "start", "9", flags="L~PL~ST"))
    stated = only(direct(0, "9", attribute(68484, "PL"), attribute(68485, "ST")))
    assert flagged == stated == Alarm("FAKE-1", at(0), "9", None, "low", technical=True)


def test_a_lead_off_is_technical_whatever_the_vendor_says():
    assert only(alarm(0, "start", "196880^^MDC")).technical


def test_readings_sent_along_with_an_alarm_are_not_alarms():
    text = "\r".join([alarm(0, "start", obr={4: ALARM}), "OBR|2", obx(ABP_MEAN, 40), obx("X", 1)])
    assert [event.kind for event in events_of(text)] == ["alarm", "map"]


def test_a_watchdog_and_a_demonstration_are_irrelevant():
    assert read(direct(0, "196614^MDC_EVT_ACTIVE^MDC")).irrelevant == "heartbeat"
    assert read(alarm(0, "start", flags="DEMO")).irrelevant == "not_patient_data"


@pytest.mark.parametrize("rows", [[obx(ALARM, "")], [attribute(68481, "start")], []])
def test_a_report_that_names_no_event_is_refused(rows):
    assert causes(read(oru(*rows, kind="ORU^R40"))) == ["bad_code"]


def test_plain_bradycardia_has_the_name_of_its_kinds():
    assert only(alarm(0, "start", "199932^MDC_EVT_ECG_BRADY^MDC")).alarm == "BRADY"


def test_a_built_in_alarm_among_readings_is_listed_by_a_code_that_maps_it():
    text = oru(obx(VTACH, "on", "", kind="ST"))
    (found,) = Parser(Site()).parse(text.encode()).unmapped
    assert only(text, alarm_codes={found.name: "VTACH"}).alarm == "VTACH"


def test_an_alarm_that_is_switched_off_is_not_sounding():
    assert times(direct(0, VTACH, attribute(68482, "off"))) == []
