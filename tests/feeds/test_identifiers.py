import pytest

from tests.feeds.messages import adt, causes, events_of, only, pressure, read


@pytest.mark.parametrize(
    ("field", "site"),
    [
        ("OTHER^^^^SS~FAKE-1^^^^MR", {}),
        ('""^^^^MR~^^^^MR~FAKE-1^^^^MR', {}),
        ("OTHER^^^^PI~FAKE-1^^^^mrn", {}),
        ("OTHER^^^NHS~FAKE-1^^^MR", {}),
        ("OTHER^^^^AN~FAKE-1^^^^PI ", {}),
        ("OTHER^^^^DL~FAKE-1", {}),
        ("OTHER^^^SSN~FAKE-1^^^EAST", {}),
        ("OTHER^^^&2.16.840.1.113883.4.1&ISO~FAKE-1", {}),
        ("FAKE-1^^^^AN", {}),
        ("OTHER^^^^MR~FAKE-1^^^^PI", {"identifier_type": "pi"}),
        ("OTHER^^^EAST^MR~FAKE-1^^^WEST^MR", {"identifier_authority": "West"}),
        ("OTHER^^^EAST^MR~FAKE-1^^^&1.2.3&ISO^MR", {"identifier_authority": "1.2.3"}),
        ("FAKE-1", {"identifier_type": "MR"}),
    ],
)
def test_the_wanted_identifier_is_found_wherever_it_stands(field, site):
    assert only(pressure(0, patient=field), **site).patient_id == "FAKE-1"


@pytest.mark.parametrize(
    ("field", "site"),
    [
        ("", {}),
        ("^^^^MR", {}),
        ("OTHER^^^^SS", {}),
        ("OTHER^^^^AN~ANOTHER^^^^VN", {}),
        ("OTHER^^^^PI", {"identifier_type": "MR"}),
        ("OTHER^^^EAST^MR", {"identifier_authority": "WEST"}),
    ],
)
def test_no_other_identifier_stands_in(field, site):
    assert causes(read(pressure(0, patient=field), **site)) == ["no_patient"]


@pytest.mark.parametrize("field", ["999999999", "UNKNOWN^^^^MR", "---", "Not Admitted"])
def test_a_monitors_placeholder_leaves_the_bed_to_say_who_it_is(field):
    beds = {"A": "ICU^^1", "B": "ICU^^2"}
    admissions = [adt("A01", 0, patient, bed) for patient, bed in beds.items()]
    readings = [pressure(1, patient=field, bed=bed) for bed in beds.values()]
    assert [event.patient_id for event in events_of(*admissions, *readings)] == list("ABAB")
