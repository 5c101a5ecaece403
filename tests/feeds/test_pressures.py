import pytest

from streams.events import Alarm, Pressure
from tests.feeds.messages import (
    ABP_MEAN,
    CUFF_MEAN,
    HEART_RATE,
    LACTATE,
    adt,
    at,
    causes,
    events_of,
    obx,
    only,
    oru,
    pressure,
    read,
    stamp,
)

SYSTOLIC, DIASTOLIC = "150037^^MDC", "150038^^MDC"


def maps(result):
    return [event for event in result.events if isinstance(event, Pressure)]


@pytest.mark.parametrize(
    ("code", "source"),
    [
        *(
            (c, "arterial")
            for c in ("150039^^MDC", "150035^^MDC", "0002-4a17^^MDIL", "76214-6^^LN")
        ),
        *((c, "arterial") for c in ("150031^^MDC", "0002-f0bf^^MDIL", "0002-f0c3^^MDIL")),
        ("150039^^2.16.840.1.113883.6.24", "arterial"),
        *((c, "cuff") for c in ("150023^^MDC", "150303^^MDC", "0002-4A07^^MDIL", "76536-2^^LN")),
        *((c, None) for c in ("8478-0^^LN", "150019^^MDC", "MAP", "X7^Mean^L^8478-0^^LN")),
    ],
)
def test_each_code_for_a_mean_gives_its_source(code, source):
    for unstated in ("arterial", "cuff"):
        event = only(oru(obx(code, 70)), unstated_source=unstated)
        assert event == Pressure("FAKE-1", at(0), 70, source=source or unstated)


@pytest.mark.parametrize(
    "text",
    [
        *(oru(obx(f"{code}^^MDC", 70)) for code in (150037, 150033, 150047, 150087)),
        oru(obx("8478-0^^LN", 20), obr={4: "76284-9^^LN"}),
        oru(obx("8478-0^^LN^150071^^MDC", 20)),
        oru(obx("150019^^MDC", 20) + "||||||pulmonary-artery"),
        oru(obx("MAP", 12, "cm[H2O]")),
        oru(obx("MAP^Mean airway pressure", 12)),
    ],
)
def test_other_pressures_are_never_taken_for_map(text):
    result = read(text)
    assert maps(result) == result.refusals == []


def test_a_mean_with_no_method_is_a_cuff_if_its_equipment_says_so():
    assert only(oru(obx("MAP", 70) + "||||NIBP")).source == "cuff"


@pytest.mark.parametrize(
    "unit", ["266016^^MDC", "0004-0f20^^MDIL", "mm[Hg]", "mmHg", "Mmhg", "mm(hg)", "^mm Hg"]
)
def test_each_spelling_of_mmhg_is_known(unit):
    assert only(oru(obx(ABP_MEAN, 70, unit))).map == 70


def test_kilopascals_are_converted():
    assert only(oru(obx(ABP_MEAN, 10, "kPa"))).map == pytest.approx(75.006)


@pytest.mark.parametrize("unit", ["", "psi", "%"])
def test_an_unknown_unit_is_never_guessed(unit):
    assert causes(read(oru(obx(ABP_MEAN, 70, unit)))) == ["unknown_unit"]


def test_a_site_can_name_its_codes_and_its_missing_unit():
    site = {
        "pressure_codes": {"P1": "cuff_mean", "P2": "cuff_systolic"},
        "missing_units": {"map": "mmHg"},
    }
    event = only(oru(obx("P2", 99, ""), obx("P1", 70, "")), **site)
    assert event == Pressure("FAKE-1", at(0), 70, 99, source="cuff")


@pytest.mark.parametrize(("text", "value"), [("(75)", 75), ("065.88", 65.88), ("65,5", 65.5)])
def test_values_are_read_as_monitors_write_them(text, value):
    assert only(pressure(0, text)).map == value


@pytest.mark.parametrize("text", ["nan", "inf", "1e999", "7 0", "60~120", "1_0"])
def test_what_is_not_one_number_is_refused(text):
    assert causes(read(pressure(0, text))) == ["bad_value"]


def test_two_lines_each_keep_their_own_systolic():
    rows = [
        obx(code, value, line=f"1.1.{line}.{n}")
        for line, values in ((1, (120, 90)), (2, (100, 60)))
        for n, (code, value) in enumerate(zip((SYSTOLIC, ABP_MEAN), values, strict=True))
    ]
    assert [(e.map, e.systolic) for e in read(oru(*rows)).events] == [(60, 100), (90, 120)]


@pytest.mark.parametrize("flag", ["DEMO", "TEST", "INV", "QUES", "CAL", "NAV", "L~demo"])
def test_a_value_that_is_not_the_patients_gives_nothing(flag):
    text = oru(obx(ABP_MEAN, 70, flags=flag), obx(HEART_RATE, 80, flags=flag))
    assert read(text).irrelevant == "not_patient_data"


def test_status_x_voids_a_mean_unless_the_sender_puts_it_on_everything():
    void = obx(ABP_MEAN, 70, status="X")
    assert maps(read(oru(void))) == maps(read(oru(void, obx(HEART_RATE, 80)))) == []
    assert only(oru(void, obx(HEART_RATE, 80, status="X"))).map == 70


@pytest.mark.parametrize("values", [(0, 0, 0), (300, 300, 300), (0, 0, 72), (22, 22, 22)])
def test_artefacts_and_collapses_alike_are_left_for_the_engine_to_judge(values):
    rows = map(obx, (SYSTOLIC, DIASTOLIC, ABP_MEAN), values)
    event = only(oru(*rows))
    assert (event.systolic, event.diastolic, event.map) == values


def test_one_bad_observation_is_refused_and_the_others_are_kept():
    result = read(oru(obx(ABP_MEAN, "SECRET"), obx(CUFF_MEAN, 70), obx(LACTATE, 2, "mmol/L")))
    assert [event.kind for event in result.events] == ["lab", "map"]
    assert result.refusals == [("bad_value", "OBX 1: its value is not one plain number")]


def test_a_cuff_reading_sent_with_every_message_counts_once_and_life_goes_on():
    def periodic(minutes, taken):
        rows = obx(CUFF_MEAN, 70, time=stamp(taken)), obx(HEART_RATE, 80)
        return oru(*rows, sent=stamp(minutes))

    events = events_of(*(periodic(m, -180) for m in range(8)), periodic(8, 8))
    assert [(e.kind, e.time) for e in events] == [
        ("map", at(-180)),
        ("alarm", at(5)),
        ("map", at(8)),
    ]


def test_a_resent_message_counts_once_unless_it_was_refused():
    cuff = oru(obx(CUFF_MEAN, 70), obx(HEART_RATE, 80))
    by_bed, admit = pressure(1, patient="", bed="^^1"), adt("A01", 0, "A", "^^1")
    events = events_of(cuff, cuff + "\r", by_bed, admit, by_bed, by_bed)
    assert [event.kind for event in events] == ["map", "stay", "map"]


def test_a_cuff_reading_with_no_time_of_its_own_is_known_by_its_three_values():
    def periodic(minutes, systolic):
        rows = obx("150021^^MDC", systolic), obx("150022^^MDC", 55), obx(CUFF_MEAN, 70)
        return oru(*rows, sent=stamp(minutes))

    events = events_of(*(periodic(m, 100) for m in range(9)), periodic(9, 101), periodic(30, 101))
    assert [e.time for e in events if e.kind == "map"] == [at(0), at(9), at(30)]


@pytest.mark.parametrize("rows", [[obx(HEART_RATE, 80)], [obx("HR", 80), obx("PAIN", 3)]])
def test_a_device_message_with_no_map_is_a_sign_of_life_and_never_a_lab(rows):
    assert only(oru(*rows)) == Alarm("FAKE-1", at(0), "DEVICE_READING", technical=True)


@pytest.mark.parametrize("code", ["MAP^MAP (cuff)^L", "8478-0^^LN^7^NIBP mean^L"])
def test_a_plain_mean_whose_name_says_cuff_is_a_cuffs(code):
    assert only(oru(obx(code, 70))).source == "cuff"


def test_a_mean_in_a_panel_named_for_the_cuff_is_the_cuffs():
    assert only(oru(obx("MAP", 70), obr={4: "P1^Non-invasive pressure"})).source == "cuff"


def test_a_missing_unit_may_be_set_in_any_letter_case():
    assert only(oru(obx(ABP_MEAN, 70, "")), missing_units={"MAP": "mmHg"}).map == 70
