import polars as pl
import pytest

from streams.engine.engine import Engine
from streams.events import Lab
from streams.feeds.codes import BUILT_IN
from streams.feeds.lab_tests import LAB_TESTS
from tests.feeds.messages import (
    LACTATE,
    at,
    causes,
    events_of,
    message,
    obx,
    only,
    oru,
    read,
    segment,
    stamp,
)


def lactate(value, minutes=0, drawn=-30, **more):
    row = obx(LACTATE, value, "mmol/L", **{"status": "F"} | more)
    return oru(row, obr={7: stamp(drawn)}, sent=stamp(minutes))


@pytest.mark.parametrize("kind", ["ORU^R01", "ORU^R30", "OUL^R22"])
def test_a_result_is_timed_at_its_report_and_keeps_its_collection(kind):
    row = obx(LACTATE, 4, "mmol/L", flags="HH", status="F", time=stamp(-1260))
    expected = Lab("FAKE-1", at(-5), "lactate", 4, "mmol/L", "H", at(-1260), "final")
    assert only(oru(row, kind=kind, obr={22: stamp(-5)})) == expected
    assert only(oru(row, kind=kind)).time == at(0)


def test_collection_may_be_given_only_with_the_specimen():
    specimen, row = segment("SPM", {17: stamp(-9)}), obx(LACTATE, 4, "mmol/L")
    assert only(message("OUL^R22", "PID|||FAKE-1", specimen, "OBR|1", row)).collected == at(-9)
    assert only(oru(row, specimen)).collected == at(-9)


@pytest.mark.parametrize(
    ("code", "value", "unit", "name", "expected"),
    [
        ("14682-9", 88.4, "µmol/L", "creatinine", 1),
        ("15074-8", 5.55, "mmol/l", "glucose", 100),
        ("2019-8", 5.33, "kPa", "pco2", 40),
        ("718-7", 120, "g/L", "hemoglobin", 12),
        ("59260-0", 6.206, "mmol/L", "hemoglobin", 10),
        ("14631-6", 17.1, "umol/L", "bilirubin", 1),
        ("22664-7", 3.57, "mmol/L", "urea_nitrogen", 10),
        ("2000-8", 2.495, "mmol/L", "calcium", 10),
        ("2601-3", 0.823, "mmol/L", "magnesium", 2),
        ("14879-1", 0.969, "mmol/L", "phosphate", 3),
        ("14118-4", 18.02, "mg/dL", "lactate", 2),
        ("1742-6", 0.5, "ukat/L", "alt", 30),
        ("6690-2", 7000, "{cells}/uL", "wbc", 7),
        *(("777-3", 200, u, "platelets", 200) for u in ("x10*9/L", "10^9/L", "10E9/L", "K/uL")),
        ("2744-1", 7.4, "", "ph", 7.4),
        ("2823-3", 4, "mEq/L", "potassium", 4),
    ],
)
def test_units_are_converted_to_the_products(code, value, unit, name, expected):
    lab = only(oru(obx(f"{code}^^LN", value, unit)))
    assert (lab.test, lab.unit) == (name, LAB_TESTS[name].unit)
    assert lab.value == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("code", "unit"), [("718-7", "g/mL"), ("2160-0", ""), ("6690-2", "U/L")])
def test_an_unknown_unit_is_refused(code, unit):
    assert causes(read(oru(obx(f"{code}^^LN", 1, unit)))) == ["unknown_unit"]


def test_a_local_code_keeps_its_own_name_and_unit_until_the_site_maps_it():
    text = oru(obx("KREA^Creatinine^L", 176.8, "mikromol"))
    assert only(text) == Lab("FAKE-1", at(0), "KREA", 176.8, "mikromol", status="preliminary")
    lab = only(text, lab_codes={"KREA": "creatinine"}, unit_spellings={"MIKROMOL": "umol/L"})
    assert (lab.test, lab.value, lab.unit) == ("creatinine", 2, "mg/dL")


def test_vital_signs_in_a_blood_gas_do_not_make_its_results_device_readings():
    gas = read(oru(obx("RR", 20, "/min"), obx("COHB", 1, "%"), obx(LACTATE, 1, "mmol/L")))
    assert [lab.test for lab in gas.events] == ["COHB", "lactate"]
    assert only(oru(obx("8310-5^^LN", 37, "Cel"), obx("COHB", 1, "%"))).test == "COHB"


@pytest.mark.parametrize(
    ("text", "value"), [("<7", 7), ("<^0.06", 0.06), ("=^440", 440), ("^18", 18), (">= 2,5", 2.5)]
)
def test_structured_and_bounded_values_give_their_number(text, value):
    assert only(lactate(text, kind="SN")).value == value


@pytest.mark.parametrize("text", ["^2^:^3", "^2^-^3", "1,234", "haemolysed"])
def test_what_is_not_one_number_is_refused(text):
    assert causes(read(lactate(text))) == ["bad_value"]


@pytest.mark.parametrize("text", [lactate("...."), oru(obx("NOTE", "Clear", "", kind="TX"))])
def test_placeholders_and_comments_are_irrelevant(text):
    assert read(text).irrelevant == "no_value"


@pytest.mark.parametrize(
    ("value", "bounds", "flag"),
    [
        (3, "0.5-2.2", "H"),
        (0.1, "[ 0.5 - 2.2 ]", "L"),
        (2.2, "0.5 to 2.2 mmol/L", "N"),
        (-3, "-2-2", "L"),
        (3, "<2", "H"),
        ("<0.5", "0.5_2.2", "L"),
        ("<1", "0.5-2.2", None),
        (">2.2", "0.5-2.2", "H"),
        (3, "see note", None),
    ],
)
def test_a_missing_flag_comes_from_the_range(value, bounds, flag):
    assert only(lactate(value, bounds=bounds)).flag == flag


@pytest.mark.parametrize(
    ("second", "standing"),
    [
        (lactate(2, 9, status="C"), [5, 2]),
        (lactate("haemolysed", 9, status="C"), [5]),
        *((lactate(value, 9, status=s), [5]) for s in "DWX" for value in ("", 9)),
        (lactate(9, 9, status=""), [9, 5]),
    ],
)
def test_a_correction_or_withdrawal_acts_on_its_own_sample_in_the_engine(second, standing):
    engine = Engine([])
    engine.apply(events_of(lactate(9), lactate(5, 5, drawn=-10), second))
    assert [lab.value for lab in engine.patients["FAKE-1"].history.labs] == standing


def test_every_loinc_code_has_a_right_check_digit():
    codes = [key[3:] for key in BUILT_IN if key.startswith("LN:")]
    for code in codes:
        digits = [int(d) for d in reversed(code.replace("-", ""))]
        assert sum(sum(divmod(d * (1 + n % 2), 10)) for n, d in enumerate(digits)) % 10 == 0, code
    assert len(codes) > 100


def test_the_example_models_labs_are_built_in_with_their_units(real_data):
    used = pl.read_csv(real_data / "eicu-demo/labs.csv.gz", infer_schema=False)
    units = dict(used.select("test", "unit").unique().iter_rows())
    assert units == {name: LAB_TESTS[name].unit for name in units}


@pytest.mark.parametrize(
    ("code", "unit"), [("718-7", "gm/dL"), ("10839-9", "mcg/L"), ("777-3", "Thou/cumm")]
)
def test_american_spellings_of_the_usual_unit_are_read(code, unit):
    assert only(oru(obx(f"{code}^^LN", 9, unit))).value == 9


@pytest.mark.parametrize("kind", ["DT", "TS", "CE", "CX"])
def test_a_date_code_or_identifier_of_digits_is_not_a_result(kind):
    assert read(oru(obx("Q1^Asked at order^L", "19500101", "", kind=kind))).irrelevant == "no_value"


@pytest.mark.parametrize("kind", ["ORU^R30", "ORU^R32", "OUL^R22"])
def test_a_blood_gas_keeps_its_unmapped_results_beside_ventilator_settings(kind):
    rows = obx("LAC", 4, "mmol/L"), obx("RR", 14, "/min"), obx("MAP", 12, "cmH2O")
    assert only(oru(*rows, kind=kind)).test == "LAC"


def test_a_range_with_one_unreadable_end_gives_no_flag():
    assert only(oru(obx("Q1", 2000, "U/L", bounds="200-1,100"))).flag is None


def test_the_comma_in_a_ph_is_a_decimal_mark():
    assert only(oru(obx("2744-1^^LN", "7,312", ""))).value == 7.312


def test_a_long_run_of_digits_in_text_is_a_result_only_with_a_unit_or_range():
    assert read(oru(obx("CALLED", "5550100", "", kind="TX"))).irrelevant == "no_value"
    assert only(oru(obx("Q1", "12000", "/mL", kind="ST"))).value == 12000
    assert only(oru(obx("Q1", "1.025", "", kind="ST"))).value == 1.025


def test_an_order_cancelled_before_its_sample_was_taken_withdraws_nothing():
    assert read(oru(obx("2524-7^^LN", "", "", status="X"))).irrelevant == "no_value"
