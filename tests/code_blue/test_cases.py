import pytest

from streams.code_blue.cases import find_cases, is_arrest
from streams.engine.policy import Policy
from streams.learning.fit import CannotLabelError
from tests.engine.fakes import at
from tests.evaluation.tables import HOUR, cohort, minutes_of, scores, table

READMITTED = table("patient_id admitted discharged", ("p", 0, 100), ("p", 200, 300))


def cases_of(*outcomes, policy=None, **tables):
    rows = [(*outcome, "code_blue")[:3] for outcome in outcomes]
    ward = cohort(outcomes=table("patient_id time outcome", *rows), **tables)
    return find_cases(ward, policy or Policy())


def test_an_outcome_makes_a_case_of_its_own_stay_only():
    assert cases_of(("p", 250), stays=READMITTED).stays["event"].to_list() == [None, at(250)]


def test_an_outcome_at_the_moment_of_readmission_ends_the_earlier_stay():
    stays = table("patient_id admitted discharged", ("p", 0, None), ("p", 200, 300))
    assert cases_of(("p", 200), stays=stays).stays["event"].to_list() == [at(200), None]


def test_nothing_after_a_first_event_or_outside_a_stay_is_used():
    cases = cases_of(("p", 70), ("p", 50), stays=READMITTED)
    rows = scores(*(("p", minute, 0) for minute in (250, -1, 50, 51, 150, 301)))
    assert minutes_of(cases.within(rows)["time"]) == [250, 50]
    assert cases.unmatched.is_empty()


def test_outcomes_between_stays_or_of_unknown_patients_are_listed():
    cases = cases_of(("p", 150), ("nobody", 50), ("p", 100), stays=READMITTED)
    assert sorted(cases.unmatched.select("patient_id", "time").rows()) == [
        ("nobody", at(50)),
        ("p", at(150)),
    ]


def test_with_no_stays_table_a_stay_runs_from_the_first_event_to_the_last_or_the_outcome():
    rows = [(patient, minute, "HR_HIGH") for patient in "pqr" for minute in (10, 90)]
    cases = cases_of(("p", 120), ("r", 99 * HOUR), alarms=table("patient_id time alarm", *rows))
    assert minutes_of(cases.stays["admitted"]) == [10, 10, 10]
    assert minutes_of(cases.stays["end"]) == [120, 90, 90]
    assert cases.unmatched["patient_id"].to_list() == ["r"]


def test_children_other_units_and_events_under_comfort_care_are_neither_case_nor_control():
    stays = table(
        "patient_id admitted discharged age unit",
        ("adult", 0, 99, 40, "MICU"),
        ("child", 0, 99, 9, "MICU"),
        ("comfort", 0, 99, 80, "MICU"),
        ("elsewhere", 0, 99, 40, "Ward"),
    )
    cases = cases_of(
        ("child", 50),
        ("comfort", 50),
        stays=stays,
        exclusions=table("patient_id from to", ("comfort", 20, None)),
        policy=Policy(units=("micu",)),
    )
    assert cases.stays.filter("judged")["patient_id"].to_list() == ["adult"]


@pytest.mark.parametrize("name", ["code_blue", "Code Blue", "cardiac-arrest", "IHCA"])
def test_an_arrest_is_known_however_it_is_spelled(name):
    assert is_arrest(name)


def test_one_other_kind_of_outcome_makes_the_whole_a_stand_in():
    cases = cases_of(("p", 50), ("p", 250, "icu_death"), stays=READMITTED)
    assert (cases.outcome, cases.stand_in) == ("code_blue or icu_death", True)
    assert not cases_of(("p", 50), stays=READMITTED).stand_in


def test_a_cohort_with_no_outcomes_cannot_be_labelled():
    with pytest.raises(CannotLabelError, match="outcomes"):
        find_cases(cohort(stays=READMITTED), Policy())
