import pytest

from streams.events import Lab, Pressure
from tests.feeds.messages import at, bundle, causes, coded, observation, only, quantity, read

MR = {"type": coded("MR"), "value": "FAKE-1", "system": "urn:oid:1.2.3"}
PATIENT = {"resourceType": "Patient", "id": "p", "identifier": [{"value": "OTHER"}, MR]}


def panel(code, *mean_codes, **more):
    parts = {("8480-6",): 110, ("8462-4",): 50, ("8478-0", *mean_codes): 70}
    components = [{"code": coded(*codes)} | quantity(value) for codes, value in parts.items()]
    return observation(code, component=components, **more)


def lactate(value=4, **more):
    return observation("2524-7", value, "mmol/L", **more)


def test_a_blood_pressure_panel_gives_one_reading():
    assert only(panel("85354-9")) == Pressure("FAKE-1", at(0), 70, 110, 50)
    assert only(panel("85354-9", "76536-2")).source == "cuff"
    assert only(panel("85354-9", method={"text": "Oscillometry"})).source == "cuff"


@pytest.mark.parametrize(
    "resource",
    [
        panel("76284-9"),
        panel("60996-6"),
        panel("99999-9"),
        panel("85354-9", "8414-5"),
        panel("85354-9", bodySite={"text": "Pulmonary artery"}),
        panel("85354-9", status="entered-in-error"),
        observation("8478-0", dataAbsentReason=coded("error")),
        observation("8478-0", 70, meta={"security": [{"code": "HTEST"}]}),
        observation("1-8", 3, category=[coded("survey")]),
        PATIENT,
    ],
)
def test_what_is_not_a_patients_map_or_lab_is_irrelevant(resource):
    assert read(resource).irrelevant


def test_only_a_vital_sign_from_a_device_is_a_sign_of_life():
    assert only(observation("8867-4", 80, device={"reference": "Device/1"})).technical
    assert read(observation("8867-4", 80)).irrelevant == "not_used"


def test_a_date_with_no_time_is_refused_for_a_pressure():
    assert causes(read(observation("8478-0", 70, effectiveDateTime="2026-03-02"))) == ["bad_time"]


def test_a_lab_is_timed_at_its_issue_and_flagged_from_its_range():
    resource = lactate(issued=at(30).isoformat(), referenceRange=[{"high": {"value": 2}}])
    assert only(resource) == Lab("FAKE-1", at(30), "lactate", 4, "mmol/L", "H", at(0), "final")


@pytest.mark.parametrize(
    ("status", "meaning"),
    [
        ("corrected", "corrected"),
        ("amended", "corrected"),
        ("cancelled", "withdrawn"),
        ("entered-in-error", "withdrawn"),
        ("unknown", None),
    ],
)
def test_each_status_has_its_meaning(status, meaning):
    assert only(lactate(status=status)).status == meaning


@pytest.mark.parametrize("status", ["final", "entered-in-error"])
def test_contained_results_take_what_they_lack_from_their_report(status):
    result = {"resourceType": "Observation", "id": "r", "status": "final", "code": coded("2524-7")}
    report = {
        "resourceType": "DiagnosticReport",
        "status": status,
        "contained": [PATIENT, result | quantity(4, "mmol/L")],
        "subject": {"reference": "#p"},
        "effectiveDateTime": at(0).isoformat(),
        "issued": at(30).isoformat(),
        "result": [{"reference": "#r"}],
    }
    assert only(report) == Lab("FAKE-1", at(30), "lactate", 4, "mmol/L", None, at(0), status)


@pytest.mark.parametrize(
    "subject",
    [
        {"reference": "Patient/p"},
        {"reference": "urn:uuid:p"},
        {"reference": "https://fhir.example/Patient/FAKE-1/_history/2"},
        {"reference": "Patient?identifier=urn:oid:1.2.3|FAKE-1"},
        {"reference": "Patient/elsewhere", "identifier": MR},
    ],
)
def test_the_subject_is_followed_to_its_record_number(subject):
    assert only(bundle(bundle(lactate(subject=subject)), PATIENT)).patient_id == "FAKE-1"


@pytest.mark.parametrize("subject", [None, {"reference": "Device/1"}, {"reference": "urn:uuid:x"}])
def test_a_subject_that_is_no_patient_is_refused(subject):
    assert causes(read(lactate(subject=subject))) == ["no_patient"]


def test_nulls_stand_for_absent_fields():
    assert only(lactate(issued=None, component=None)) == only(lactate())


def test_one_broken_resource_costs_no_other():
    result = read(bundle(lactate() | {"code": "SECRET"}, lactate()))
    assert (len(result.events), causes(result)) == (1, ["malformed"])
    assert "SECRET" not in result.refusals[0].detail


def named_mean(text):
    coding = {"system": "http://loinc.org", "code": "8478-0", "display": "Mean blood pressure"}
    return observation("8478-0", 23) | {"code": {"coding": [coding], "text": text}}


def test_the_senders_own_name_for_a_mean_counts_beside_the_standard_one():
    assert read(named_mean("PAP mean")).events == []
    assert only(named_mean("NIBP mean")).source == "cuff"
    assert only(panel("85354-9") | {"code": {"text": "Cuff pressure"}}).source == "cuff"


@pytest.mark.parametrize(
    "identifiers",
    [
        [{"system": "http://hl7.org/fhir/sid/us-ssn", "value": "OTHER"}, {"value": "FAKE-1"}],
        [
            {"value": "OTHER"},
            MR | {"type": {"coding": [{"code": "10"}, {"system": "v2-0203", "code": "MR"}]}},
        ],
    ],
)
def test_an_identifier_is_known_by_its_system_or_any_coding_of_its_type(identifiers):
    patient = PATIENT | {"identifier": identifiers}
    assert only(bundle(patient, lactate(subject={"reference": "Patient/p"}))).patient_id == "FAKE-1"


@pytest.mark.parametrize(("unit", "flag"), [("mmol/l", "L"), ("mg/dL", None)])
def test_a_range_gives_a_flag_only_in_the_values_own_unit(unit, flag):
    assert only(lactate(referenceRange=[{"low": {"value": 4.5, "unit": unit}}])).flag == flag


def test_a_mean_from_a_device_that_is_called_a_cuff_is_a_cuffs():
    assert only(observation("8478-0", 70, device={"display": "Arm cuff"})).source == "cuff"
